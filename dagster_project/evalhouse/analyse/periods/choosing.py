"""The periods over which two versions' production runs are compared."""

import math
from collections.abc import Sequence
from datetime import datetime

import numpy as np

from evalhouse.analyse.pairing.selection import IS_SETTLED, Pair, versions_of
from evalhouse.analyse.periods.extent import (
    data_end,
    data_start,
    is_mostly_timed,
    timed,
    window_start,
)
from evalhouse.analyse.periods.overlap import overlap
from evalhouse.analyse.periods.period import HOUR, RUN_TIME, Period, Periods
from evalhouse.core.arrays import Floats
from evalhouse.core.storage.connections import Connection

# An overlap is more than strays if each side has this many runs in it, or this share of the
# smaller version's.
_ENOUGH_RUNS, _ENOUGH_SHARE = 50, 0.2
# One version followed the other if, at some time, it was behind by this share of its runs.
_FOLLOWING = 0.5

_TIMES = f"""
select {RUN_TIME} as time
from eval_records
where origin = 'production' and agent_version = $version and {IS_SETTLED}
"""


def periods_of(
    db: Connection, pairs: Sequence[Pair], settled_before: datetime
) -> dict[Pair, Periods]:
    """The periods of each pair in which both versions have settled production runs."""
    times = {}
    for version in versions_of(pairs):
        found = db.sql(_TIMES, params={"version": version, "settled_before": settled_before})
        times[version] = found.to_arrow_table()["time"].to_numpy()
    return {
        (baseline, candidate): compared_periods(times[baseline], times[candidate])
        for baseline, candidate in pairs
        if len(times[baseline]) and len(times[candidate])
    }


def compared_periods(baseline: Floats, candidate: Floats, window: float = math.inf) -> Periods:
    """The period in which both ran, else adjacent periods of equal length, from the runs' times.

    A `window` keeps only the end of the former, and limits the length of the latter.
    """
    if not (is_mostly_timed(baseline) and is_mostly_timed(candidate)):
        return Periods("untimed")
    baseline, candidate = timed(baseline), timed(candidate)
    shared = overlap(baseline, candidate)
    if shared is None or not _holds_enough(shared, baseline, candidate):
        switch, lead = _switch(baseline, candidate)
        if lead >= _FOLLOWING:
            return Periods("adjacent", *_adjacent(baseline, candidate, switch, window))
        if lead <= -_FOLLOWING:
            return Periods("adjacent", *_adjacent(candidate, baseline, switch, window)[::-1])
        shared = _taking_turns(baseline, candidate)
    if len(own := candidate[shared.holds(candidate)]) and window < math.inf:
        shared = shared.since(data_end(own, window) - window + 1)
    return Periods("concurrent", shared, shared)


def latest(times: Floats, window: float) -> Period:
    """The last `window` of one version's data, or all of it if most of its runs have no time."""
    if not is_mostly_timed(times) or window == math.inf:
        return Period()
    ordered = timed(times)
    return Period(((window_start(ordered, window), float(ordered[-1]) + 1),))


def _holds_enough(period: Period, *sides: Floats) -> bool:
    enough = min(_ENOUGH_RUNS, _ENOUGH_SHARE * min(map(len, sides)))
    return all(period.holds(times).sum() >= enough for times in sides)


def _switch(first: Floats, second: Floats) -> tuple[float, float]:
    """The time that best divides two versions, and how much more of the first had run by then."""
    times = np.union1d(first, second)
    done = [np.searchsorted(each, times, side="right") / len(each) for each in (first, second)]
    best = np.abs(done[0] - done[1]).argmax()
    return float(times[best]), float(done[0][best] - done[1][best])


def _adjacent(
    earlier: Floats, later: Floats, switch: float, window: float
) -> tuple[Period, Period]:
    """The earlier version's last hours before the switch, and as many of the later one's first."""
    earlier, later = earlier[earlier <= switch], later[later > switch]
    end, start = data_end(earlier) + 1, data_start(later)
    shorter = max(min(end - data_start(earlier), data_end(later) - start), 0)
    length = min((shorter // HOUR + 1) * HOUR, window)
    return Period(((end - length, end),)), Period(((start, start + length),))


def _taking_turns(*sides: Floats) -> Period:
    """The period of versions that alternate, or that run too seldom to share many days."""
    start = max(float(times[0]) for times in sides)
    end = min(float(times[-1]) for times in sides)
    return Period(((start, end + 1),))
