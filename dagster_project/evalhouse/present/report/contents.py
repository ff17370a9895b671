"""All that a report says, read from one warehouse."""

from dataclasses import dataclass
from datetime import datetime

from evalhouse.analyse.diffs.overview import overview_of
from evalhouse.analyse.gates.baseline import default_baseline
from evalhouse.core.storage.connections import Connection, open_published
from evalhouse.core.versions import ordered_versions
from evalhouse.core.workspace import Workspace
from evalhouse.present.changes import Changes, with_steps
from evalhouse.present.pages.comparison import Comparison, comparison_of
from evalhouse.present.pages.people import Calibration, Queue, calibration, queue
from evalhouse.present.pages.rows import Capped
from evalhouse.present.pages.steps import Pointer, SideBySide, side_by_side
from evalhouse.present.pages.verdict import chosen_pair
from evalhouse.present.report import trends
from evalhouse.present.report.failures import Blocker, blockers
from evalhouse.present.report.gaps import Gaps, gaps
from evalhouse.present.report.incidents import Watch, watch
from evalhouse.present.report.regressions import Regressions, regressions


@dataclass(frozen=True, kw_only=True)
class Contents(Comparison):
    built_at: datetime
    notes: list[str]
    """Why this is the baseline, and which runs or tasks are set apart."""
    blockers: Capped[Blocker]
    regressions: Regressions | str | None
    changes: Changes | None
    runs: dict[Pointer, SideBySide]
    by_version: trends.Trend | None
    by_day: trends.Trend | None
    watch: Watch | None
    calibration: Calibration
    queue: Queue
    gaps: Gaps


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
    compared = comparison_of(db, workspace, baseline, candidate)
    ruling, measures = compared.ruling, compared.measures
    overview = overview_of(db, baseline, candidate) if baseline else None
    blocking, regressed = blockers(db, ruling, release), regressions(db, ruling, overview)
    pointers = [run.pointer for blocker in blocking for run in blocker.runs]
    steps = regressed.diff if isinstance(regressed, Regressions) else None
    changes = with_steps(overview, steps) if overview and regressed else None
    if isinstance(regressed, Regressions):
        pointers += [pointer for _, pointer in regressed.causes]
    [(built_at,)] = db.execute("select built_at::timestamp from build_info").fetchall()
    return Contents(
        **vars(compared),
        built_at=built_at,
        notes=[*why, *ruling.set_apart],
        blockers=blocking,
        regressions=regressed,
        changes=changes,
        runs=side_by_side(db, pointers),
        by_version=trends.by_version(db, ruling, measures, ordered_versions(db)),
        by_day=trends.by_day(db, ruling, measures),
        watch=watch(db, release),
        calibration=calibration(db, workspace.config),
        queue=queue(db, candidate),
        gaps=gaps(db, ruling, compared.estimates, measures, release),
    )
