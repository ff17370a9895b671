"""`evalhouse incidents`"""

from typing import Annotated

import typer

from evalhouse.cli.options import HERE, FormatOption, WorkspaceOption, open_workspace
from evalhouse.present.terminal.output import Format, print_objects


def incidents(
    only_open: Annotated[bool, typer.Option("--open", help="Leave out those that ended.")] = False,
    folder: WorkspaceOption = HERE,
    format_: FormatOption = Format.TABLE,
) -> None:
    """Show what got worse in production: since when, by how much, where, and in which runs.

    Example: evalhouse incidents --open
    """
    from evalhouse.analyse.incidents.table import Incident, read_incidents
    from evalhouse.core.storage.connections import open_published
    from evalhouse.present.incidents import watch_notes
    from evalhouse.present.terminal.incidents import print_incidents

    workspace = open_workspace(folder, read_only=True)
    with open_published(workspace) as db:
        found = [each for each in read_incidents(db) if each.status == "open" or not only_open]
        if format_ is Format.TABLE:
            print_incidents(found, watch_notes(db, workspace.config.release), only_open=only_open)
        else:
            print_objects(Incident, found, format_)
