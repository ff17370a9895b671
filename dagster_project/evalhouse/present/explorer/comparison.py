"""Two versions side by side: the verdict, and how each metric changed in each cohort."""

from dataclasses import dataclass

from evalhouse.analyse.deltas.comparison import check_versions
from evalhouse.analyse.diffs.comparison import MissingStepsError, VersionDiff, diff_versions
from evalhouse.analyse.gates.scorecard import Row
from evalhouse.analyse.gates.wording import reason_text
from evalhouse.core.errors import EvalhouseError
from evalhouse.present.estimate import Estimate
from evalhouse.present.explorer.addresses import address, behind_estimate
from evalhouse.present.explorer.published import Build
from evalhouse.present.measures import Measures
from evalhouse.present.pages.cohorts import CohortMap, cohort_maps
from evalhouse.present.pages.estimates import estimates, gated_changes
from evalhouse.present.pages.forest import Forest, forests
from evalhouse.present.pages.verdict import Ruling, ruling_on

KEY_FIGURES = 4


@dataclass(frozen=True)
class Comparison:
    ruling: Ruling
    gated: dict[Row, Estimate]
    key_figures: list[Estimate]
    forests: list[Forest]
    cohort_maps: list[CohortMap]

    @property
    def is_comparison(self) -> bool:
        return any(each.before is not None for each in self.key_figures)

    def reason(self, row: Row) -> str:
        return reason_text(row, figures=self.gated[row].sentence if row in self.gated else None)

    def link(self, estimate: Estimate) -> str:
        return address("/runs", behind_estimate(estimate, self.ruling))


def of_versions(build: Build, baseline: str | None, candidate: str) -> Comparison:
    """Without a baseline, against the one that the candidate's verdict has."""
    db, release = build.db, build.workspace.config.release
    if baseline == candidate or not {baseline or candidate, candidate} <= build.baselines.keys():
        check_versions(db, *filter(None, [baseline, candidate]))
    baseline = baseline or build.baselines[candidate].baseline
    ruling = ruling_on(db, build.workspace, baseline, candidate)
    rules = [r.rule for r in ruling.rows if r.rule.scope.origin == "suite" and not r.rule.is_atomic]
    telling = [rule.metric for rule in sorted(rules, key=lambda rule: not rule.is_comparison)]
    measures = Measures(build.metrics, gated=telling)
    gated, found = gated_changes(ruling, measures), estimates(db, ruling, measures, release)
    by_gate = {each.key: each for each in gated}
    shown = [by_gate.get(each.key, each) for each in found]
    overall = [each for each in shown if not each.cohorts and each.origin == shown[0].origin]
    return Comparison(
        ruling,
        {each.gate: each for each in gated if each.gate},
        overall[:KEY_FIGURES],
        forests(gated, found, measures),
        cohort_maps(shown, measures),
    )


def path_changes(build: Build, baseline: str, candidate: str) -> VersionDiff | str | None:
    """None unless the two ran the same tasks, and why not if their steps are gone."""
    try:
        return diff_versions(build.db, baseline, candidate)
    except MissingStepsError as error:
        return str(error)
    except EvalhouseError:
        return None
