"""Periods of production. A time is in microseconds since 1970, and NaN for a run without one."""

import math
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import numpy as np
from msgspec import Struct

from evalhouse.analyse.pairing.run_table import RunTable
from evalhouse.analyse.pairing.selection import IS_FAR_AHEAD
from evalhouse.core.arrays import Floats, Mask
from evalhouse.core.config.ages import parse_age

HOUR = 3_600e6
DAY = 24 * HOUR

RUN_TIME = f"""
if(started_at >= '1971-01-01' and not {IS_FAR_AHEAD}, epoch_us(started_at)::double, 'nan'::double)
"""
"""A run's time in SQL. A clock that is far ahead, or was never set, gives none."""

Span = tuple[float, float]
"""From a time, up to but not including another."""


class Period(Struct, frozen=True):
    """Some spans of time, in order. With none it holds every run, also those without a time."""

    spans: tuple[Span, ...] = ()

    def holds(self, times: Floats) -> Mask:
        if not self.spans:
            return np.ones(len(times), dtype=bool)
        is_inside: Mask = np.searchsorted(np.ravel(self.spans), times, side="right") % 2 == 1
        return is_inside

    def since(self, start: float) -> "Period":
        return Period(tuple((max(a, start), b) for a, b in self.spans if b > start))

    @property
    def start(self) -> datetime | None:
        return instant(self.spans[0][0]) if self.spans else None

    @property
    def end(self) -> datetime | None:
        return instant(self.spans[-1][1]) if self.spans else None


class Periods(Struct, frozen=True):
    """When each side of a comparison ran."""

    kind: Literal["concurrent", "adjacent", "untimed", "chosen"]
    baseline: Period = Period()
    candidate: Period = Period()

    def columns(self) -> dict[str, Any]:
        """As in `paired_deltas`."""
        return {
            "period": self.kind,
            "baseline_from": self.baseline.start,
            "baseline_until": self.baseline.end,
            "candidate_from": self.candidate.start,
            "candidate_until": self.candidate.end,
        }


def run_times(runs: RunTable) -> Floats:
    """The time of each production run among `runs`, by its number."""
    found = runs.rows(
        f"select run_id, {RUN_TIME} as time from eval_records where origin = 'production'"
    )
    times = np.full(runs.size, np.nan)
    times[found["run"]] = found["time"]
    return times


def periods_text(row: dict[str, Any]) -> str:
    """A sentence on the `Periods.columns` of a row."""
    if row["period"] == "untimed":
        return "Compared over all runs, since too few have a time."
    before = dates_text(row["baseline_from"], row["baseline_until"])
    after = dates_text(row["candidate_from"], row["candidate_until"])
    if row["period"] == "concurrent":
        return f"Compared while both ran, {after} UTC."
    return f"Compared over {row['period']} periods, not side by side: {before}, and {after} UTC."


def dates_text(start: datetime, end: datetime) -> str:
    return " to ".join(f"{each.astimezone(UTC):%Y-%m-%d %H:%M}" for each in (start, end))


def instant(time: float) -> datetime:
    return datetime.fromtimestamp(0, UTC) + timedelta(microseconds=time)


def window_length(window: str | None) -> float:
    """Of a gate's `window`, such as 24h."""
    age = parse_age("window", window) if window else None
    return math.inf if age is None else age / timedelta(microseconds=1)
