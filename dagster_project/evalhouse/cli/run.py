"""`evalhouse run`"""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from evalhouse.cli.options import HERE, WorkspaceOption, open_workspace
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.records import Task
from evalhouse.core.text import one_line
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.redaction import redactor_of
from evalhouse.present.terminal.output import say, warn

if TYPE_CHECKING:
    from evalhouse.agents.inbox import RunFile

_SHOWN_ERRORS = 5


def run(
    agent: Annotated[str, typer.Option(metavar="MODULE:FUNCTION", help="The agent to call.")],
    version: Annotated[str, typer.Option(help="A name for the agent as it is now.")],
    trials: Annotated[int, typer.Option(min=1, max=1000, help="Runs of each task.")] = 1,
    task: Annotated[list[str] | None, typer.Option(help="Only this task. Repeatable.")] = None,
    sets: Annotated[
        list[str] | None, typer.Option("--set", help="Only this set. Repeatable.")
    ] = None,
    concurrency: Annotated[int, typer.Option(min=1, max=256, help="Calls at once.")] = 8,
    timeout: Annotated[float, typer.Option(help="Seconds that one call may take.")] = 120,
    resume: Annotated[
        bool, typer.Option("--resume", help="Run only the trials that the version lacks.")
    ] = False,
    add_trials: Annotated[
        bool, typer.Option("--add-trials", help="Run --trials more of each task.")
    ] = False,
    folder: WorkspaceOption = HERE,
) -> None:
    """Call your agent on each task in tasks/, and write its runs to the inbox.

    The function, sync or async, gets the task's input. It returns a text, a list of messages or
    a dict in the run format. A crash or timeout is kept as a failed run.

    Example: evalhouse run --agent my_agent:answer --version v2 --trials 3
    """
    from evalhouse.agents.inbox import run_file
    from evalhouse.agents.plan import Mode, choose_tasks, plan_trials
    from evalhouse.agents.pool import call_agent
    from evalhouse.agents.results import run_record
    from evalhouse.core.progress import tracking
    from evalhouse.pipeline.trials import existing_trials, read_tasks

    if resume and add_trials:
        raise EvalhouseError("--resume and --add-trials exclude each other. Choose one.")
    if not timeout > 0:
        raise EvalhouseError("--timeout must be a number of seconds above 0.")
    if not version or version != version.strip() or not version.isprintable():
        raise EvalhouseError("--version must be a name such as v2, with no space at either end.")
    mode: Mode = "resume" if resume else "add" if add_trials else "new"
    workspace = open_workspace(folder)
    tasks = _sendable(choose_tasks(read_tasks(workspace), task or [], sets or []))
    with run_file(workspace, version) as file:
        planned = plan_trials(version, tasks, trials, existing_trials(workspace, version), mode)
        if not planned:
            say(f"Nothing to run: {version} has all its trials.")
            return
        calls = call_agent(agent, workspace.root, planned, concurrency=concurrency, timeout=timeout)
        try:
            with closing(calls), tracking(f"Running {version}", len(planned)) as advance:
                for call in calls:
                    file.append(*run_record(call, redactor_of(workspace)))
                    advance(1)
        finally:
            _report(workspace, file, len(planned))


def _sendable(tasks: list[Task]) -> list[Task]:
    from evalhouse.agents.plan import reason_to_hold

    sendable = []
    for task in tasks:
        if reason := reason_to_hold(task):
            warn(f"The task '{task.task_id}' is not sent: {reason}")
        else:
            sendable.append(task)
    if not sendable:
        raise EvalhouseError("Every task needs editing first, so none was run.")
    if empty := sum(not task.input for task in sendable):
        warn(f"Tasks without an `input`, for which the agent gets an empty text: {empty:,}.")
    return sendable


def _report(workspace: Workspace, file: "RunFile", planned_count: int) -> None:
    if not file.run_count:
        return
    say(
        f"Wrote {file.run_count:,} of {planned_count:,} runs to {workspace.name_of(file.path)}. "
        f"{file.errors.total():,} failed with an error."
    )
    for error, count in file.errors.most_common(_SHOWN_ERRORS):
        say(f"  {count:,}: {one_line(error)}")
    is_whole = file.run_count == planned_count
    say("Next: evalhouse build" if is_whole else "--resume runs each task up to --trials runs.")
