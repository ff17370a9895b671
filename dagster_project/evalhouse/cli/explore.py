"""`evalhouse open`"""

from typing import Annotated

import typer

from evalhouse.cli.options import HERE, WorkspaceOption, open_workspace
from evalhouse.cli.site import PortOption, serve_site


def open_(
    port: PortOption = 8766,
    opens_browser: Annotated[
        bool, typer.Option("--browser/--no-browser", help="Open a browser, when run in a terminal.")
    ] = True,
    folder: WorkspaceOption = HERE,
) -> None:
    """Explore verdicts, incidents and runs on a local site, from any number to the runs behind it.

    It needs no network, and shows each new build without a restart.

    Example: evalhouse open
    """
    from evalhouse.pipeline.state import is_built_as_configured
    from evalhouse.present.explorer.server import application

    workspace = open_workspace(folder)
    greeting = f"Exploring {workspace.root}."
    site = application(workspace.root, is_built_as_configured)
    serve_site(site, port, greeting, opens_browser=opens_browser)
