"""`evalhouse failures`"""

from datetime import UTC, datetime
from typing import Annotated

import typer

from evalhouse.cli.options import HERE, FormatOption, WorkspaceOption, open_workspace
from evalhouse.core.config.ages import parse_time
from evalhouse.core.errors import EvalhouseError
from evalhouse.present.terminal.output import Format, print_objects, say

SinceOption = Annotated[
    str | None, typer.Option(metavar="TIME", help="Only runs since a day, or an age such as 7d.")
]


def failures(
    since: SinceOption = None,
    version: Annotated[
        str | None, typer.Option(metavar="V", help="Only this version's suite runs.")
    ] = None,
    folder: WorkspaceOption = HERE,
    format_: FormatOption = Format.TABLE,
) -> None:
    """Group the failed runs by what they share and successful runs lack, largest group first.

    Example: evalhouse failures --since 7d
    """
    from evalhouse.analyse.failures.table import FailureMode
    from evalhouse.core.storage.connections import open_published
    from evalhouse.core.versions import ordered_versions
    from evalhouse.present.failures import modes_of
    from evalhouse.present.terminal.failures import print_failure_modes

    start = start_of(since)
    workspace = open_workspace(folder, read_only=True)
    judge = workspace.config.judge
    with open_published(workspace) as db:
        modes = modes_of(db, start, version)
        if format_ is not Format.TABLE:
            print_objects(FailureMode, modes, format_)
        elif modes:
            print_failure_modes(modes, ordered_versions(db), since)
            if judge and judge.model and not judge.max_defect_calls:
                say("To have your judge say what went wrong in them, set judge.max_defect_calls.")
        else:
            runs = "run" if version is None else f"suite run of {version}"
            period = f" since {start:%Y-%m-%d %H:%M %Z}" if start else ""
            say(f"No {runs}{period} is known to have failed.")


def start_of(since: str | None) -> datetime | None:
    """The time that `--since` names."""
    try:
        return None if since is None else parse_time(since).astimezone(UTC)
    except (ValueError, OverflowError):
        raise EvalhouseError(
            f"--since is '{since}'. It must be an age such as 7d, or a time such as 2026-12-01."
        ) from None
