"""`evalhouse build`"""

from typing import Annotated

import typer

from evalhouse.cli import dagster_job
from evalhouse.cli.options import HERE, WorkspaceOption, open_workspace
from evalhouse.core.text import counted, counted_kinds
from evalhouse.core.workspace import Workspace
from evalhouse.present.terminal.output import say, warn

_NOUNS = {
    "spans": "trace record",
    "tasks": "task",
    "labels": "label",
    "judgments": "judgment",
    "feedback": "feedback event",
    "outcomes": "outcome",
}


def build(
    folder: WorkspaceOption = HERE,
    full_refresh: Annotated[
        bool, typer.Option("--full-refresh", help="Derive everything again from the raw tables.")
    ] = False,
) -> None:
    """Load new files and bring the warehouse up to date.

    Example: evalhouse build --workspace evals
    """
    from evalhouse.core.storage.connections import open_published
    from evalhouse.present.terminal.summary import last_word

    workspace = open_workspace(folder)
    build_and_report(workspace, full_refresh=full_refresh)
    with open_published(workspace) as db:
        say(f"\n{last_word(db, workspace)}")


def warn_of_notices(workspace: Workspace) -> None:
    """Print the notices on stderr, for a command that builds on the way to its own result."""
    from evalhouse.core.storage.connections import open_published
    from evalhouse.present.terminal.summary import notices

    with open_published(workspace) as db:
        for notice in notices(db):
            warn(f"{notice}\n")


def build_and_report(workspace: Workspace, *, full_refresh: bool = False) -> None:
    from evalhouse.core.storage.connections import open_published
    from evalhouse.pipeline.build import build
    from evalhouse.present.terminal.summary import contents, notices

    if result := build(workspace, dagster_job.run, full_refresh=full_refresh):
        new = counted_kinds(result.new_records, _NOUNS) or "nothing"
        say(f"Read {counted(result.new_records['files'], 'file')}. New: {new}.")
    else:
        say("Nothing new.")
    with open_published(workspace) as db:
        say(f"{workspace.published.name} holds {contents(db)}.")
        if workspace.scorecard.exists():
            say(f"The scorecard is in {workspace.name_of(workspace.scorecard)}.")
        for notice in notices(db, has_built=result is not None):
            say(f"\n{notice}")
