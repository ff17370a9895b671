"""Two periods of production compared, on their metrics and on what their runs did."""

from dataclasses import dataclass, replace
from datetime import datetime

from evalhouse.analyse.incidents.slices import CRASHED
from evalhouse.analyse.metrics import Metric
from evalhouse.analyse.pairing.selection import ALL
from evalhouse.analyse.periods.comparison import MetricChange, compare_periods
from evalhouse.analyse.periods.shares import ShareChange, diff_periods
from evalhouse.analyse.periods.stated import ChosenRuns, Side, stated_sides
from evalhouse.present.estimate import Estimate
from evalhouse.present.explorer.addresses import measuring
from evalhouse.present.explorer.published import Build
from evalhouse.present.measures import Measures
from evalhouse.present.pages.cohorts import CohortMap, cohort_maps
from evalhouse.present.pages.forest import Forest, Panel, forests, panels
from evalhouse.present.runs.filters import RunFilter

MOST_STANDING_OUT = 8


@dataclass(frozen=True)
class Periods:
    """`sides` has the runs before and after. `standing_out` plots the slices that moved most."""

    runs: ChosenRuns
    sides: tuple[RunFilter, RunFilter]
    forests: list[Forest]
    standing_out: list[Panel]
    cohort_maps: list[CohortMap]
    moved: list[ShareChange]
    scorers: dict[str, str]

    def behind(self, estimate: Estimate) -> RunFilter:
        name = estimate.measure.name
        return measuring(self.sides[1], name, self.scorers[name]).within(estimate.cohorts)

    def having(self, share: ShareChange) -> list[RunFilter]:
        """The runs that a share counts, before and after."""
        if share.kind != "step":
            return [side.within([(share.name, share.value)]) for side in self.sides]
        if share.value == "is called":
            return [replace(side, tool=(share.name,)) for side in self.sides]
        return [replace(side, step=(f"{share.name} {share.value}",)) for side in self.sides]


def compared(build: Build, before: str, after: str, version: str) -> Periods:
    db, release = build.db, build.workspace.config.release
    sides = stated_sides(before or None, after or None, version or None)
    earlier, later = (_runs_of(side, release.settled_before()) for side in sides)
    found = compare_periods(db, *sides, release)
    measures = Measures(build.metrics | {CRASHED: Metric(CRASHED, (0, 1))}, gated=())
    changes = [each for each in found.changes if each.delta is not None]
    # Of a judge's versions, the one that scored the most runs of the smaller side.
    by_reach = sorted(changes, key=lambda each: min(each.baseline_runs, each.candidate_runs))
    scorers = {each.metric: each.scorer_version for each in by_reach}
    changes = [each for each in changes if each.scorer_version == scorers[each.metric]]
    estimates = sorted(
        (_estimate(each, measures) for each in changes), key=lambda e: measures.rank(e.measure.name)
    )
    standing_out = [_estimate(each, measures) for each in changes if each.standout]
    return Periods(
        found.runs,
        (earlier, later),
        forests([], estimates, measures),
        panels(standing_out[:MOST_STANDING_OUT]),
        cohort_maps(estimates, measures),
        diff_periods(db, *sides, release).moved,
        scorers,
    )


def _estimate(change: MetricChange, measures: Measures) -> Estimate:
    slice_ = change.cohort, change.cohort_value
    return Estimate(
        measure=measures[change.metric],
        origin="production",
        cohorts=() if slice_ == ALL else (slice_,),
        size=change.candidate_runs,
        before=change.baseline_mean,
        after=change.candidate_mean or 0,
        low=change.ci_low,
        high=change.ci_high,
        word=change.change or "",
    )


def _runs_of(side: Side, settled_before: datetime) -> RunFilter:
    versions = (side.version,) if side.version else ()
    wanted = RunFilter(origin="production", version=versions)
    return wanted.between(side.start, min(side.end, settled_before))
