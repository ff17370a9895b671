"""Two versions side by side: the verdict, and how each metric changed in each cohort."""

from dataclasses import dataclass

from evalhouse.analyse.gates.scorecard import Row
from evalhouse.analyse.gates.wording import reason_text
from evalhouse.analyse.metrics import catalog
from evalhouse.core.storage.connections import Connection
from evalhouse.core.workspace import Workspace
from evalhouse.present.estimate import Estimate
from evalhouse.present.measures import Measures
from evalhouse.present.pages.cohorts import CohortMap, cohort_maps
from evalhouse.present.pages.estimates import estimates, gated_changes
from evalhouse.present.pages.forest import Forest, forests
from evalhouse.present.pages.verdict import Ruling, ruling_on

KEY_FIGURES = 4


@dataclass(frozen=True, kw_only=True)
class Comparison:
    ruling: Ruling
    measures: Measures
    estimates: list[Estimate]
    gated: dict[Row, Estimate]
    key_figures: list[Estimate]
    forests: list[Forest]
    cohort_maps: list[CohortMap]

    @property
    def is_comparison(self) -> bool:
        """Whether the estimates are changes, and not the candidate's levels."""
        return any(each.before is not None for each in self.key_figures)

    def reason(self, row: Row) -> str:
        """Why a gate has its verdict, with a change in the units of the plots."""
        return reason_text(row, figures=self.gated[row].sentence if row in self.gated else None)


def comparison_of(
    db: Connection, workspace: Workspace, baseline: str | None, candidate: str
) -> Comparison:
    ruling = ruling_on(db, workspace, baseline, candidate)
    measures = Measures(catalog(db), gated=_telling_metrics(ruling))
    gated = gated_changes(ruling, measures)
    found = estimates(db, ruling, measures, workspace.config.release)
    # A gate's own figure takes the place of the same estimate, so that the page says one thing.
    by_gate = {each.key: each for each in gated}
    shown = [by_gate.get(each.key, each) for each in found]
    overall = [each for each in shown if not each.cohorts and each.origin == shown[0].origin]
    return Comparison(
        ruling=ruling,
        measures=measures,
        estimates=found,
        gated={each.gate: each for each in gated if each.gate},
        key_figures=overall[:KEY_FIGURES],
        forests=forests(gated, found, measures),
        cohort_maps=cohort_maps(shown, measures),
    )


def _telling_metrics(ruling: Ruling) -> list[str]:
    """The suite's gated metrics, comparisons first. An atomic gate has its failures to show."""
    rules = [r.rule for r in ruling.rows if r.rule.scope.origin == "suite" and not r.rule.is_atomic]
    return [rule.metric for rule in sorted(rules, key=lambda rule: not rule.is_comparison)]
