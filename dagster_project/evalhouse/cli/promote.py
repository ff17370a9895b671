"""`evalhouse promote`"""

import json
from typing import Annotated, Literal

import typer

from evalhouse.cli.options import HERE, WorkspaceOption, open_workspace
from evalhouse.present.terminal.output import say, warn


def promote(
    run: Annotated[str, typer.Argument(help="A run's id, or the start of it.")],
    set_: Annotated[
        Literal["golden", "incident", "exploration"],
        typer.Option("--set", help="The set that the task joins."),
    ],
    task_id: Annotated[str | None, typer.Option("--id", help="The new task's id.")] = None,
    folder: WorkspaceOption = HERE,
) -> None:
    """Make a task of a run, with its input and a draft contract, in tasks/promoted.jsonl.

    A golden task's draft follows what the run did. An incident's rules out what it did wrong.

    Example: evalhouse promote 03e66a22 --set incident
    """
    from evalhouse.core.runs import load_run
    from evalhouse.core.storage.connections import open_published
    from evalhouse.present.promotion.tasks import TASK_FILE, add_task, draft_task

    workspace = open_workspace(folder)
    with open_published(workspace) as db:
        task, advice = draft_task(db, workspace, load_run(db, run), set_, task_id)
    add_task(workspace, task)
    say(json.dumps(task, indent=2, ensure_ascii=False))
    warn(f"Added to {TASK_FILE}. Check the draft there, then run `evalhouse build`.")
    for line in advice:
        warn(line)
