"""`evalhouse run`"""

from typing import TYPE_CHECKING, Annotated

import typer

from evalhouse.cli.options import HERE, WorkspaceOption, check_version_name, open_workspace
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.text import one_line
from evalhouse.core.workspace import Workspace
from evalhouse.present.terminal.output import say, warn

if TYPE_CHECKING:
    from evalhouse.agents.inbox import RunFile

_SHOWN_ERRORS = 5


def run(
    version: Annotated[str, typer.Option(help="A name for the agent as it is now.")],
    agent: Annotated[
        str | None,
        typer.Option(metavar="MODULE:FUNCTION", help="Call this in place of the config's agent."),
    ] = None,
    trials: Annotated[int, typer.Option(min=1, max=1000, help="Runs of each task.")] = 1,
    task: Annotated[list[str] | None, typer.Option(help="Only this task. Repeatable.")] = None,
    sets: Annotated[
        list[str] | None, typer.Option("--set", help="Only this set. Repeatable.")
    ] = None,
    concurrency: Annotated[
        int | None, typer.Option(min=1, max=256, help="Calls at once.", show_default="8")
    ] = None,
    timeout: Annotated[
        float | None, typer.Option(help="Seconds that one call may take.", show_default="120")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Run only the trials that the version lacks.")
    ] = False,
    add_trials: Annotated[
        bool, typer.Option("--add-trials", help="Run --trials more of each task.")
    ] = False,
    folder: WorkspaceOption = HERE,
) -> None:
    """Call your agent on each task in tasks/, and write its runs to the inbox.

    The agent is the Python function, command or URL under `agent` in evalhouse.yml. Its
    OpenTelemetry spans become its runs' steps. A crash or timeout is kept as a failed run.

    Example: evalhouse run --agent my_agent:answer --version v2 --trials 3
    """
    from evalhouse.agents.plan import Mode, choose_tasks, plan_trials, sendable
    from evalhouse.agents.runner import choose_agent, open_runner
    from evalhouse.core.progress import tracking
    from evalhouse.pipeline.trials import existing_trials, read_tasks

    if resume and add_trials:
        raise EvalhouseError("--resume and --add-trials exclude each other. Choose one.")
    check_version_name(version)
    mode: Mode = "resume" if resume else "add" if add_trials else "new"
    workspace = open_workspace(folder)
    chosen = choose_agent(workspace.config, agent, concurrency=concurrency, timeout=timeout)
    tasks = sendable(choose_tasks(read_tasks(workspace), task or [], sets or []), warn)
    with open_runner(workspace, version, chosen) as runner:
        planned = plan_trials(version, tasks, trials, existing_trials(workspace, version), mode)
        if not planned:
            say(f"Nothing to run: {version} has all its trials.")
            return
        try:
            with tracking(f"Running {version}", len(planned)) as advance:
                for _ in runner.play(planned):
                    advance(1)
        finally:
            _report(workspace, runner.file, len(planned))
            for note in runner.notes():
                warn(note)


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
