"""`evalhouse erase`"""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from evalhouse.cli import dagster_job
from evalhouse.cli.options import HERE, WorkspaceOption, open_workspace
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.text import counted_kinds, first_few
from evalhouse.present.terminal.output import say

if TYPE_CHECKING:
    from evalhouse.pipeline.removal.erasure import Erasure

_NOUNS = {
    "spans": "trace",
    "labels": "label",
    "judgments": "judgment",
    "feedback": "feedback event",
    "outcomes": "outcome",
    "tasks": "promoted task",
}
_IDS_SHOWN = 10


def erase(
    runs: Annotated[list[str] | None, typer.Argument(metavar="[RUN]...", help="Run ids.")] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ATTRIBUTE=VALUE",
            help="Erase the runs with this value on any span. Repeat it to narrow them down.",
        ),
    ] = None,
    is_confirmed: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    folder: WorkspaceOption = HERE,
) -> None:
    """Forget runs for good, with their labels, judgments, feedback and outcomes.

    Example: evalhouse erase --where user.id=ann@example.com --yes
    """
    from evalhouse.pipeline.build import build
    from evalhouse.pipeline.own.files import table_paths
    from evalhouse.pipeline.removal import purge
    from evalhouse.pipeline.removal.erasure import plan_erasure
    from evalhouse.present.report.folder import other_files

    if not runs and not where:
        raise EvalhouseError("Name the runs to erase, or choose them with --where user.id=VALUE.")
    workspace = open_workspace(folder)
    with workspace.locked():
        erasure = plan_erasure(workspace, runs or (), where or ())
        if any(erasure.counts.values()):
            say(f"To erase: {counted_kinds(erasure.counts, _NOUNS)}.")
            say(f"Runs: {first_few(erasure.run_ids, _IDS_SHOWN)}")
            if not is_confirmed:
                _confirm()
            purge.announce(workspace, erasure.run_hashes)
        elif not purge.is_pending(workspace):
            say("No stored run matches, so nothing was erased.")
            return
        try:
            build(open_workspace(folder), dagster_job.run)
        except EvalhouseError as error:
            raise EvalhouseError(f"{error}\nThe next build finishes the erasure.") from None
    say("Erased from the warehouse. It will not be loaded again.")
    reports = [workspace.name_of(path) for path in other_files(workspace.reports)]
    _name_what_remains(erasure, [*table_paths(workspace), *reports])


def _confirm() -> None:
    if not sys.stdin.isatty():
        raise EvalhouseError("Nothing was erased: there is no terminal to ask on. Add --yes.")
    typer.confirm("This cannot be undone. Erase?", abort=True)


def _name_what_remains(erasure: "Erasure", own_files: Sequence[str]) -> None:
    if erasure.files:
        say("\nThese sources still hold it. Remove it from them, and any backups:")
        say("\n".join(f"  {name}" for name in erasure.files))
    if own_files:
        listed = first_few(own_files, _IDS_SHOWN)
        say(f"\nThese files of yours were left alone, and may quote it: {listed}")
    if erasure.repeating_runs:
        say(
            f"\nOther runs of the same conversation may repeat its messages, and keep them: "
            f"{first_few(erasure.repeating_runs, _IDS_SHOWN)}. Erase them too, by id or with "
            "--where conversation_id=VALUE."
        )
