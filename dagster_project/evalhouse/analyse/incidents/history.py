"""One metric's incidents, from the stored sums alone."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from datetime import date, timedelta

import numpy as np

from evalhouse.analyse.incidents.alerts import History
from evalhouse.analyse.incidents.detection import Episode, find_episodes
from evalhouse.analyse.incidents.explanation import Strata, explain
from evalhouse.analyse.incidents.reading import Series
from evalhouse.analyse.incidents.slices import CRASHED, MISHAPS, RELEASED
from evalhouse.analyse.incidents.sums import FIELDS
from evalhouse.analyse.incidents.table import Incident
from evalhouse.analyse.incidents.waiting import waited_days
from evalhouse.analyse.incidents.wording import level_text, slices_text
from evalhouse.analyse.pairing.selection import ALL
from evalhouse.analyse.stats.unpaired import Stratum
from evalhouse.core.storage.connections import Connection

# A share of the runs has changed if it moved this far, by this many standard errors.
_RELEASE_MOVE, _TRAFFIC_MOVE, _CLEAR_MOVE = 0.05, 0.15, 4
_MOST_MOVES = 5
_MISHAP_MOVE = 0.005
_SILENT_DAYS = 7

_OF_SERIES = "from raw.day_sums where (metric, scorer, scale) = ($metric, $scorer, $scale)"
_SINGLES = f"""
select
    dense_rank() over (order by day) - 1 as day_place,
    dense_rank() over (order by cohort != 'all', cohort, cohort_value) - 1 as slice_place,
    day, cohort, cohort_value, {", ".join(FIELDS)}
{_OF_SERIES} and other_cohort is null
"""
_STRATA = f"""
select
    cohort, cohort_value, other_cohort, other_value,
    {
    ", ".join(
        f"coalesce(sum({field} order by day) filter (list_contains(${days}::date[], day)), 0)"
        for days in ("before", "after")
        for field in FIELDS[:2]
    )
}
{_OF_SERIES} and day between $before[1] and $after[-1] and (other_cohort is not null) = $of_pairs
group by all
order by all
"""


def series_by_day(db: Connection, watched: Collection[Series]) -> Counter[date]:
    """How many slices of the watched metrics each day has, which share its false alarms."""
    counts: Counter[date] = Counter()
    query = (
        "select day, metric, scorer, scale, count(*) from raw.day_sums where other_cohort is null"
    )
    for day, metric, scorer, scale, count in db.execute(f"{query} group by all").fetchall():
        counts[day] += count * (Series(metric, scorer, scale) in watched)
    return counts


def incidents_of(
    db: Connection, series: Series, harm: int, tested: Mapping[date, int], private: Collection[str]
) -> Iterator[Incident]:
    history = _history(db, series, harm)
    days, waited = history.days, waited_days(series)
    scorer = "" if waited else series.scorer
    silent_days = sum(day > days[-1] + timedelta(waited) for day in tested) if days else 0
    count, total, squares = history.sums[:3, :, :1].sum(axis=(1, 2))
    if count * squares == total**2:  # it has only ever had one value, as most checks have
        return
    for episode in find_episodes(history, [tested[day] for day in days]):
        if episode.status == "open" and silent_days >= _SILENT_DAYS:
            episode.status = "unmeasured"
        found = explain(history, episode, _strata(db, series, history, episode, of_pairs=True))
        runs = _strata(db, Series(CRASHED, "", "rate"), history, episode, of_pairs=False)
        mishaps = _strata(db, Series(MISHAPS, "", "rate"), history, episode, of_pairs=False)
        first, second = (*found.group, (None, None))[:2]
        name = f"{series.metric} {scorer} {days[episode.first]}"
        yield Incident(
            incident_id=hashlib.sha256(name.encode()).hexdigest()[:10],
            metric=series.metric,
            scorer_version=scorer,
            waited_days=waited,
            cohort=first[0] or "",
            cohort_value=first[1] or "",
            other_cohort=second[0],
            other_value=second[1],
            is_mix_shift=found.is_mix_shift,
            status=episode.status,
            started_on=days[episode.first],
            detected_on=days[episode.detected],
            ended_on=None if episode.status == "open" else days[episode.last],
            scale=series.scale,
            before=found.before,
            after=found.after,
            delta=found.after - found.before,
            ci_low=found.ci_low,
            ci_high=found.ci_high,
            runs=found.runs,
            reference_from=days[episode.reference[0]],
            reference_until=days[episode.reference[-1]],
            also_changed=[
                *["an earlier incident was still open"] * bool(episode.known_leads),
                *_new_mishaps(mishaps, runs[ALL,]),
                *_moved_shares(runs, private),
            ],
            example_run_ids=[],
        )


def _history(db: Connection, series: Series, harm: int) -> History:
    rows = db.execute(_SINGLES, series._asdict()).fetchnumpy()
    day, place = rows["day_place"], rows["slice_place"]
    days = rows["day"][np.unique(day, return_index=True)[1]].astype("datetime64[D]").tolist()
    firsts = np.unique(place, return_index=True)[1]
    slices = list(zip(rows["cohort"][firsts], rows["cohort_value"][firsts], strict=True))
    sums = np.zeros((len(FIELDS), len(days), len(slices)))
    sums[:, day, place] = [rows[field] for field in FIELDS]
    return History(series.scale, harm, days, slices, sums)


def _strata(
    db: Connection, series: Series, history: History, episode: Episode, *, of_pairs: bool
) -> Strata:
    asked = {
        "before": [history.days[each] for each in episode.reference],
        "after": [history.days[each] for each in episode.days],
        "of_pairs": of_pairs,
    }
    return {
        (row[:2], row[2:4])[: 1 + of_pairs]: Stratum(*row[4:])
        for row in db.execute(_STRATA, series._asdict() | asked).fetchall()
    }


def _new_mishaps(mishaps: Strata, whole: Stratum) -> list[str]:
    """The tools that fail, or find nothing, in at least twice as many runs as usual."""
    moves = []
    for ((what, tool),), own in mishaps.items():
        before, after, chance = _shares(own, whole)
        if after - before >= max(before, _MISHAP_MOVE, chance):
            levels = (level_text(each, "rate") for each in (after, before))
            moves.append((-after, "{} {} in {} of runs, up from {}".format(tool, what, *levels)))
    return [text for _, text in sorted(moves)[:_MOST_MOVES]]


def _moved_shares(runs: Strata, private: Collection[str]) -> list[str]:
    """The releases, and then the tools and cohorts, whose share of the runs is no longer usual."""
    moves = []
    for (each,), own in runs.items():
        before, after, chance = _shares(own, runs[ALL,])
        is_released = each[0] in RELEASED
        move = after - before if is_released else abs(after - before)
        least = max(_RELEASE_MOVE if is_released else _TRAFFIC_MOVE, chance)
        if move >= least and each[0] not in private:
            text = f"{slices_text([each])} went from {before:.0%} to {after:.0%} of runs"
            moves.append((not is_released, -move, text))
    return [text for *_, text in sorted(moves)[:_MOST_MOVES]]


def _shares(own: Stratum, whole: Stratum) -> tuple[float, float, float]:
    """Some runs' share before and after, and how far chance alone could move it."""
    before = own.baseline_count / whole.baseline_count
    after = own.candidate_count / whole.candidate_count
    middle = (before + after) / 2
    return before, after, _CLEAR_MOVE * np.sqrt(middle * (1 - middle) / whole.candidate_count)
