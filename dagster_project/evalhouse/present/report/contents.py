"""All that a report says, read from one warehouse."""

from dataclasses import dataclass
from datetime import datetime

from evalhouse.analyse.gates.baseline import default_baseline
from evalhouse.analyse.gates.scorecard import Row
from evalhouse.analyse.gates.wording import reason_text
from evalhouse.analyse.metrics import catalog
from evalhouse.core.storage.connections import Connection, open_published
from evalhouse.core.versions import ordered_versions
from evalhouse.core.workspace import Workspace
from evalhouse.present.changes import Changes, with_steps
from evalhouse.present.estimate import Estimate
from evalhouse.present.measures import Measures
from evalhouse.present.pages.cohorts import CohortMap, cohort_maps
from evalhouse.present.pages.estimates import estimates, gated_changes
from evalhouse.present.pages.forest import Forest, forests
from evalhouse.present.pages.people import Calibration, Queue, calibration, queue
from evalhouse.present.pages.rows import Capped
from evalhouse.present.pages.steps import Pointer, SideBySide, side_by_side
from evalhouse.present.pages.verdict import Ruling, chosen_pair, ruling_on
from evalhouse.present.report import trends
from evalhouse.present.report.failures import Blocker, blockers
from evalhouse.present.report.gaps import Gaps, gaps
from evalhouse.present.report.regressions import Regressions, regressions

KEY_FIGURES = 4


@dataclass(frozen=True, kw_only=True)
class Contents:
    built_at: datetime
    ruling: Ruling
    notes: list[str]
    """Why this is the baseline, and which runs or tasks are set apart."""
    measures: Measures
    gated: dict[Row, Estimate]
    key_figures: list[Estimate]
    blockers: Capped[Blocker]
    regressions: Regressions | str | None
    changes: Changes | None
    runs: dict[Pointer, SideBySide]
    forests: list[Forest]
    cohort_maps: list[CohortMap]
    by_version: trends.Trend | None
    by_day: trends.Trend | None
    calibration: Calibration
    queue: Queue
    gaps: Gaps

    @property
    def is_comparison(self) -> bool:
        """Whether the estimates are changes, and not the candidate's levels."""
        return any(each.before is not None for each in self.key_figures)

    def reason(self, row: Row) -> str:
        """Why a gate has its verdict, with a change in the units of the report's plots."""
        return reason_text(row, figures=self.gated[row].sentence if row in self.gated else None)


def contents_of(workspace: Workspace, *versions: str) -> Contents | None:
    """Of `[[baseline] candidate]` in the published warehouse. None if it has no runs."""
    with open_published(workspace) as db:
        pair = chosen_pair(db, workspace, *versions)
        if pair is None:
            return None
        why = [] if versions[1:] else [default_baseline(db, workspace, pair[1]).reason]
        return _read(db, workspace, *pair, why if pair[0] else [])


def _read(
    db: Connection, workspace: Workspace, baseline: str | None, candidate: str, why: list[str]
) -> Contents:
    release = workspace.config.release
    ruling = ruling_on(db, workspace, baseline, candidate)
    measures = Measures(catalog(db), gated=_telling_metrics(ruling))
    gated, found = gated_changes(ruling, measures), estimates(db, ruling, measures, release)
    # A gate's own figure takes the place of the same estimate, so that the page says one thing.
    by_gate = {each.key: each for each in gated}
    shown = [by_gate.get(each.key, each) for each in found]
    overall = [each for each in shown if not each.cohorts and each.origin == shown[0].origin]
    blocking, regressed = blockers(db, ruling, release), regressions(db, ruling)
    pointers = [run.pointer for blocker in blocking for run in blocker.runs]
    steps = regressed.diff if isinstance(regressed, Regressions) else None
    changes = with_steps(db, baseline, candidate, steps) if baseline and regressed else None
    if isinstance(regressed, Regressions):
        pointers += [pointer for _, pointer in regressed.causes]
    [(built_at,)] = db.execute("select built_at::timestamp from build_info").fetchall()
    return Contents(
        built_at=built_at,
        ruling=ruling,
        notes=[*why, *ruling.set_apart],
        measures=measures,
        gated={each.gate: each for each in gated if each.gate},
        key_figures=overall[:KEY_FIGURES],
        blockers=blocking,
        regressions=regressed,
        changes=changes,
        runs=side_by_side(db, pointers),
        forests=forests(gated, found, measures),
        cohort_maps=cohort_maps(shown, measures),
        by_version=trends.by_version(db, ruling, measures, ordered_versions(db)),
        by_day=trends.by_day(db, ruling, measures),
        calibration=calibration(db, workspace.config),
        queue=queue(db, candidate),
        gaps=gaps(db, ruling, found, measures, release),
    )


def _telling_metrics(ruling: Ruling) -> list[str]:
    """The suite's gated metrics, comparisons first. An atomic gate has its failures to show."""
    rules = [r.rule for r in ruling.rows if r.rule.scope.origin == "suite" and not r.rule.is_atomic]
    return [rule.metric for rule in sorted(rules, key=lambda rule: not rule.is_comparison)]
