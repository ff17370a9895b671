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
    github: Annotated[
        bool,
        typer.Option(
            "--github", "--github-actions", help="Add a GitHub Actions workflow that gates."
        ),
    ] = False,
    agent: Annotated[
        str | None,
        typer.Option(metavar="MODULE:FUNCTION", help="The agent for that workflow to run."),
    ] = None,
    folder: WorkspaceOption = HERE,
) -> None:
    """Make an empty workspace with a commented config. Existing files are left as they are.

    Example: evalhouse init evals --github --agent my_agent:answer
    """
    from evalhouse.cli.scaffold import scaffold

    root = directory or folder
    created = scaffold(root)
    place = root.resolve() if root == HERE else root
    say(f"Made {', '.join(created)} in {place}." if created else f"{place} is a workspace already.")
    if github or agent:
        _add_workflow(root, agent)
    option = "" if root == HERE else f" -w {shlex.quote(str(root))}"
    say(f"Next: put trace files in {root / 'inbox/traces'}, then run: evalhouse build{option}")


def _add_workflow(root: Path, agent: str | None) -> None:
    from evalhouse.cli.scaffold.workflow import add_workflow, workflow_path

    if not add_workflow(root, agent):
        say(f"{workflow_path(root)} is there already.")
        return
    say(f"Made {workflow_path(root)}. Give the repository these variables:")
    say("  EVALHOUSE_SOURCE  where pip finds evalhouse, unless requirements.txt says so")
    if agent is None:
        say("  EVALHOUSE_AGENT   your agent's module:function")
