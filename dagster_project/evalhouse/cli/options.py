"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from evalhouse.core.errors import EvalhouseError
from evalhouse.core.workspace import Workspace
from evalhouse.present.terminal.output import Format

HERE = Path()

WorkspaceOption = Annotated[
    Path, typer.Option("--workspace", "-w", metavar="DIR", help="The workspace folder.")
]
FormatOption = Annotated[
    Format, typer.Option("--format", "-f", case_sensitive=False, help="How to print the rows.")
]
_PERIOD = "a day, an age such as 7d, or FROM..UNTIL"
BeforeOption = Annotated[
    str | None, typer.Option(metavar="PERIOD", help=f"Production to compare against: {_PERIOD}.")
]
AfterOption = Annotated[
    str | None, typer.Option(metavar="PERIOD", help=f"Production to look into: {_PERIOD}.")
]
BaselineArgument = Annotated[str | None, typer.Argument(help="The version to compare against.")]
CandidateArgument = Annotated[str | None, typer.Argument(help="The new version.")]


def check_version_name(version: str) -> None:
    if not version or version != version.strip() or not version.isprintable():
        raise EvalhouseError("--version must be a name such as v2, with no space at either end.")


def open_workspace(folder: Path, *, read_only: bool = False) -> Workspace:
    """A command that may write is refused a workspace from a newer release."""
    workspace = Workspace.open(folder)
    if not read_only:
        from evalhouse.pipeline.recovery import refuse_newer_format

        refuse_newer_format(workspace)
    return workspace
