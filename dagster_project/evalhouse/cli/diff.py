"""`evalhouse diff`"""

from typing import Annotated

import typer

from evalhouse.cli.options import (
    HERE,
    AfterOption,
    BaselineArgument,
    BeforeOption,
    CandidateArgument,
    FormatOption,
    WorkspaceOption,
    open_workspace,
)
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.workspace import Workspace
from evalhouse.present.terminal.output import Format, print_objects, say, warn


def diff(
    baseline: BaselineArgument = None,
    candidate: CandidateArgument = None,
    task: Annotated[str | None, typer.Argument(help="Show this task's paths side by side.")] = None,
    before: BeforeOption = None,
    after: AfterOption = None,
    folder: WorkspaceOption = HERE,
    format_: FormatOption = Format.TABLE,
) -> None:
    """Show how two versions differ: in their prompts, their answers and their steps.

    Generated ids, timing and whatever the baseline's own trials also show are left out.

    With --before or --after it compares two periods of production, of all versions, one or two,
    and ranks the steps, releases and cohorts whose share of the runs moved.

    Example: evalhouse diff v1 v3
    """
    workspace = open_workspace(folder, read_only=True)
    if before is not None or after is not None:
        if task is not None:
            raise EvalhouseError("Production runs have no task. Leave out the task or the periods.")
        _diff_periods(workspace, (before, after, baseline, candidate), format_)
        return
    from evalhouse.analyse.deltas.comparison import both_versions
    from evalhouse.analyse.diffs.comparison import diff_task, diff_versions
    from evalhouse.analyse.diffs.overview import overview_of
    from evalhouse.analyse.versions.notes import replaced_notes
    from evalhouse.core.storage.connections import open_published
    from evalhouse.present.changes import with_steps
    from evalhouse.present.terminal.changes import as_text
    from evalhouse.present.terminal.diffs import print_causes, print_paths

    baseline, candidate = both_versions(baseline, candidate)
    with open_published(workspace) as db:
        for note in replaced_notes(db, baseline, candidate):
            warn(note)
        if task is None:
            found = diff_versions(db, baseline, candidate)
            overview = overview_of(db, baseline, candidate)
            has_success = overview.measured_count > 0
            if format_ is Format.TABLE:
                for part in as_text(with_steps(overview, found), with_steps=False):
                    say(f"{part}\n")
            print_causes(found, baseline, candidate, format_, has_success=has_success)
        else:
            print_paths(diff_task(db, baseline, candidate, task), baseline, candidate, format_)


def _diff_periods(workspace: Workspace, stated: tuple[str | None, ...], format_: Format) -> None:
    from evalhouse.analyse.periods.shares import ShareChange, diff_periods
    from evalhouse.analyse.periods.stated import stated_sides
    from evalhouse.core.storage.connections import open_published
    from evalhouse.present.terminal.periods import print_period_diff

    sides = stated_sides(*stated)
    with open_published(workspace) as db:
        found = diff_periods(db, *sides, workspace.config.release)
    for note in found.runs.notes:
        warn(note)
    if format_ is Format.TABLE:
        print_period_diff(found)
    else:
        print_objects(ShareChange, found.moved, format_)
