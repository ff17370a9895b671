"""`evalhouse dbt`"""

from typing import Annotated

import typer

from evalhouse.cli.options import HERE, WorkspaceOption, open_workspace
from evalhouse.present.terminal.output import warn

SETTINGS = {"ignore_unknown_options": True}
"""Hands dbt's own options on to it."""


def dbt(
    arguments: Annotated[
        list[str], typer.Argument(metavar="ARGS...", help="A dbt command, with its options.")
    ],
    folder: WorkspaceOption = HERE,
) -> None:
    """Run dbt on your models and the published tables. It cannot change the warehouse.

    \b
    Example: evalhouse dbt show --select refunded
    Example: evalhouse dbt docs generate
    """
    from evalhouse.pipeline.own.command import run_dbt

    code = run_dbt(open_workspace(folder, read_only=True), arguments)
    if arguments[0] in ("run", "build"):
        warn("That was a trial. `evalhouse build` publishes your models.")
    raise typer.Exit(code)
