"""`evalhouse init`"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from evalhouse.cli.options import HERE, WorkspaceOption
from evalhouse.present.terminal.output import say


def init(
    directory: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="Where to make it; else here.")
    ] = None,
    agent: Annotated[
        str | None,
        typer.Option(help="Your agent: a Python module:function, a URL, or a quoted command."),
    ] = None,
    github: Annotated[
        bool,
        typer.Option(
            "--github", "--github-actions", help="Add a GitHub Actions workflow that checks."
        ),
    ] = False,
    source: Annotated[
        str | None, typer.Option(metavar="URL", help="Where that workflow's pip finds evalhouse.")
    ] = None,
    folder: WorkspaceOption = HERE,
) -> None:
    """Make an empty workspace with a commented config. Existing files are left as they are.

    With an agent, the config gets a gate on a fixed suite, which `evalhouse check` can decide.

    Example: evalhouse init evals --agent my_agent:answer --github
    """
    from evalhouse.cli.scaffold import agent_section, scaffold

    root, section = directory or folder, None if agent is None else agent_section(agent)
    created = scaffold(root, section)
    place = root.resolve() if root == HERE else root
    say(f"Made {', '.join(created)} in {place}." if created else f"{place} is a workspace already.")
    if section and "evalhouse.yml" not in created:
        say(f"evalhouse.yml is left as it is. Unless it names the agent, add:\n{section}")
    if github:
        _add_workflow(root, source, has_agent=agent is not None)
    option = "" if root == HERE else f" -w {shlex.quote(str(root))}"
    if agent is None:
        say(f"Next: put trace files in {root / 'inbox/traces'}, then run: evalhouse build{option}")
    else:
        say(f"Next: put tasks in {root / 'tasks'}, then run: evalhouse check{option}")


def _add_workflow(root: Path, source: str | None, *, has_agent: bool) -> None:
    from evalhouse.cli.scaffold.workflow import add_workflow, installed_from, workflow_path

    source = source or installed_from()
    if not add_workflow(root, source):
        say(f"{workflow_path(root)} is there already.")
        return
    say(f"Made {workflow_path(root)}.")
    if not source:
        say("Give evalhouse's URL in requirements.txt, or as EVALHOUSE_SOURCE in that file.")
    if not has_agent:
        say("It runs the agent that `agent` in evalhouse.yml names.")
