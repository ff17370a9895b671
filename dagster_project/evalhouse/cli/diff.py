"""`evalhouse diff`"""

from typing import Annotated

import typer

from evalhouse.cli.options import HERE, FormatOption, WorkspaceOption, open_workspace
from evalhouse.present.terminal.output import Format, say, warn


def diff(
    baseline: Annotated[str, typer.Argument(help="The version to compare against.")],
    candidate: Annotated[str, typer.Argument(help="The new version.")],
    task: Annotated[str | None, typer.Argument(help="Show this task's paths side by side.")] = None,
    folder: WorkspaceOption = HERE,
    format_: FormatOption = Format.TABLE,
) -> None:
    """Show how two versions differ: in their prompts, their answers and their steps.

    Generated ids, timing and whatever the baseline's own trials also show are left out.

    Example: evalhouse diff v1 v3
    """
    from evalhouse.analyse.diffs.comparison import diff_task, diff_versions
    from evalhouse.analyse.pairing.success import tasks_with_success
    from evalhouse.analyse.versions.notes import replaced_notes
    from evalhouse.core.storage.connections import open_published
    from evalhouse.present.changes import with_steps
    from evalhouse.present.terminal.changes import as_text
    from evalhouse.present.terminal.diffs import print_causes, print_paths

    with open_published(open_workspace(folder, read_only=True)) as db:
        for note in replaced_notes(db, baseline, candidate):
            warn(note)
        if task is None:
            found = diff_versions(db, baseline, candidate)
            has_success = tasks_with_success(db, baseline, candidate) > 0
            if format_ is Format.TABLE:
                for part in as_text(with_steps(db, baseline, candidate, found), with_steps=False):
                    say(f"{part}\n")
            print_causes(found, baseline, candidate, format_, has_success=has_success)
        else:
            print_paths(diff_task(db, baseline, candidate, task), baseline, candidate, format_)
