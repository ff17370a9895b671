"""How each metric changed between two periods of production, and in which slices most."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from evalhouse.analyse.deltas.comparison import verdict_in_a_word
from evalhouse.analyse.deltas.production import mix_columns
from evalhouse.analyse.incidents.alerts import LEAST_RUNS
from evalhouse.analyse.incidents.explanation import Strata, ranked
from evalhouse.analyse.incidents.reading import (
    Series,
    read_conversations,
    read_members,
    read_values,
    series_of,
)
from evalhouse.analyse.incidents.slices import CRASHED, RELEASED, TOOL, Slice
from evalhouse.analyse.incidents.sums import moments, slice_sums
from evalhouse.analyse.metrics import Direction, Metric, catalog
from evalhouse.analyse.pairing.crashes import as_failures, is_owed_by_crashes
from evalhouse.analyse.pairing.selection import ALL
from evalhouse.analyse.periods.contrast import clear_score, contrast, known
from evalhouse.analyse.periods.stated import ChosenRuns, Side, choose_sides
from evalhouse.analyse.stats.unpaired import Stratum
from evalhouse.core.arrays import Floats, Ints
from evalhouse.core.config.release import Release
from evalhouse.core.errors import EvalhouseError, suggest
from evalhouse.core.storage.connections import Connection

VALUES_AT_ONCE = 4_000_000
_CRASHES = Metric(CRASHED, (0.0, 1.0), is_pass_fail=True, stated_direction="lower")


@dataclass(frozen=True, kw_only=True)
class MetricChange:
    """One metric in one slice. A field that `paired_deltas` also has means the same as there.

    Attributes:
        cohort: `all`, a cohort, `tool` for the runs that call one, or a version's column.
        change: Better, worse, up or down if the interval excludes zero.
        standout: In standard errors, how much further the slice moved than the other runs. None
            unless that is twice as far, and beyond chance given all the slices.
    """

    metric: str
    scorer_version: str
    direction: Direction | None
    cohort: str
    cohort_value: str
    baseline_runs: int
    candidate_runs: int
    baseline_mean: float | None
    candidate_mean: float | None
    delta: float | None
    ci_low: float | None
    ci_high: float | None
    change: str | None = None
    standout: float | None = None
    mix: float | None = None
    within: float | None = None
    mix_cohort: str | None = None


@dataclass(frozen=True)
class PeriodComparison:
    """`changes` has all runs first, then the slices that stand out, the clearest first."""

    runs: ChosenRuns
    changes: list[MetricChange]


def compare_periods(
    db: Connection,
    before: Side,
    after: Side,
    release: Release,
    *,
    metrics: Collection[str] = (),
    cohorts: Collection[str] = (),
) -> PeriodComparison:
    """Compare two sides, which `stated_sides` makes. No `metrics` or `cohorts` means all."""
    facts = catalog(db, release.directions)
    every = series_of(facts)
    facts[CRASHED] = _CRASHES
    _check("metric", metrics, {each.metric for each in every})
    series = [each for each in every if not metrics or each.metric in metrics]
    chosen = choose_sides(db, before, after, release)
    members = read_members(db, by_part=False).get(None, {})
    slices = [ALL, *members]
    _check("cohort", cohorts, {name for name, _ in slices})
    found = list(_sums(db, series, facts, members, chosen.runs_before))
    least = clear_score(len(slices) * len(found))
    changes = [
        change
        for each, sums in found
        for change in _changes(each, facts[each.metric], slices, sums, least)
        if not cohorts or change.cohort in cohorts
    ]
    changes.sort(key=lambda c: (c.cohort != ALL[0], -(c.standout or 0), c.metric))
    return PeriodComparison(chosen, changes)


def _check(what: str, wanted: Collection[str], present: Collection[str]) -> None:
    for name in wanted:
        if name not in present:
            raise EvalhouseError(f"The periods have no {what} '{name}'. {suggest(name, present)}")


def _sums(
    db: Connection,
    series: list[Series],
    facts: Mapping[str, Metric],
    members: Mapping[Slice, Ints],
    runs_before: int,
) -> Iterator[tuple[Series, Floats]]:
    """Each measured series, with its sums by side, field and slice."""
    conversations = read_conversations(db)
    runs = db.execute("select has_crashed from watched_runs order by run").fetchnumpy()
    has_crashed = np.asarray(runs["has_crashed"])
    sides = slice(0, runs_before), slice(runs_before, len(conversations))
    step = max(VALUES_AT_ONCE // len(conversations), 1)
    for some in (series[start : start + step] for start in range(0, len(series), step)):
        values, sums = read_values(db, some, "run_metrics"), []
        for side in sides:
            for each, own in zip(some, values[side].T, strict=True):
                if facts[each.metric].is_failed_by_crash:
                    is_owing = has_crashed[side] & is_owed_by_crashes(own, has_crashed[side])
                    own[:] = as_failures(own, is_owing, worst=0)
            inside = (m[(m >= side.start) & (m < side.stop)] - side.start for m in members.values())
            sums.append(slice_sums(values[side], conversations[side], inside))
        for each, own in zip(some, np.moveaxis(np.stack(sums), -1, 0), strict=True):
            if own[:, 0, 0].any():
                yield each, own


def _changes(
    series: Series, metric: Metric, slices: list[Slice], sums: Floats, least: float
) -> Iterator[MetricChange]:
    found = contrast(sums[0], sums[1], is_rate=metric.is_pass_fail)
    strata = {each: Stratum(*sums[:, :2, place].ravel()) for place, each in enumerate(slices)}
    is_compared = sums[:, 0, 0].all()
    spread = np.maximum(moments(sums[0]).spread, moments(sums[1]).spread)
    deviation = np.sqrt(np.maximum(spread, spread[0]))
    traffic = {each: own for each, own in strata.items() if each[0] not in (TOOL, *RELEASED)}
    groups: Strata = {(each,): stratum for each, stratum in strata.items()}
    scores = dict([*ranked(groups, 1), *ranked(groups, -1)]) if is_compared and spread[0] else {}
    for place, each in enumerate(slices):
        if not sums[:, 0, place].any():
            continue
        standout = scores[each,] / deviation[place] if (each,) in scores else 0
        if strata[each].baseline_count >= LEAST_RUNS and not abs(found.score[place]) >= least:
            standout = 0  # it stood still, and only the other runs moved
        change = MetricChange(
            metric=series.metric,
            scorer_version=series.scorer,
            direction=metric.direction,
            cohort=each[0],
            cohort_value=each[1],
            baseline_runs=int(sums[0, 0, place]),
            candidate_runs=int(sums[1, 0, place]),
            baseline_mean=known(found.before[place]),
            candidate_mean=known(found.after[place]),
            delta=known(found.after[place] - found.before[place]),
            ci_low=known(found.low[place]),
            ci_high=known(found.high[place]),
            standout=float(standout) if standout >= least else None,
        )
        mix = mix_columns(traffic) if each == ALL and is_compared else {}
        yield replace(change, change=verdict_in_a_word(vars(change)) or None, **mix)
