"""`evalhouse promote`"""

import json
from typing import Annotated, Literal

import typer

from evalhouse.cli.failures import SinceOption, start_of
from evalhouse.cli.options import HERE, WorkspaceOption, open_workspace
from evalhouse.core.errors import EvalhouseError
from evalhouse.present.terminal.output import say, warn


def promote(
    set_: Annotated[
        Literal["golden", "incident", "exploration"],
        typer.Option("--set", help="The set that the task joins."),
    ],
    run: Annotated[str | None, typer.Argument(help="A run's id, or the start of it.")] = None,
    task_id: Annotated[str | None, typer.Option("--id", help="The new task's id.")] = None,
    mode: Annotated[
        str | None, typer.Option(metavar="ID", help="Take the examples of this failure mode.")
    ] = None,
    since: SinceOption = None,
    folder: WorkspaceOption = HERE,
) -> None:
    """Make a task of a run, with its input and a draft contract, in tasks/promoted.jsonl.

    A golden task's draft follows what the run did. An incident's rules out what it did wrong.

    Example: evalhouse promote 03e66a22 --set incident
    """
    from evalhouse.core.runs import load_run
    from evalhouse.core.storage.connections import open_published
    from evalhouse.present.failures import mode_named
    from evalhouse.present.promotion.tasks import TASK_FILE, add_task, draft_task

    if (run is None) == (mode is None):
        raise EvalhouseError("Name either a run, or a failure mode with --mode.")
    if (mode and task_id) or (run and since):
        raise EvalhouseError("--id goes with a run, and --since with --mode.")
    workspace, added, advice = open_workspace(folder), 0, list[str]()
    with open_published(workspace) as db:
        runs = (
            [run]
            if run is not None
            else mode_named(db, mode or "", start_of(since)).example_run_ids
        )
        for each in runs:
            try:
                task, lines = draft_task(db, workspace, load_run(db, each), set_, task_id)
                add_task(workspace, task)
            except EvalhouseError as error:
                if mode is None:
                    raise
                warn(f"Left out {each}. {error}")
            else:
                say(json.dumps(task, indent=2, ensure_ascii=False))
                added, advice = added + 1, advice + lines
    if not added:
        raise EvalhouseError("None of the mode's examples could be added.")
    drafts = "draft" if added == 1 else f"{added} drafts"
    warn(f"Added to {TASK_FILE}. Check the {drafts} there, then run `evalhouse build`.")
    for line in dict.fromkeys(advice):
        warn(line)
