"""What the commands that serve pages share."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from evalhouse.present.terminal.output import say, warn

if TYPE_CHECKING:
    from starlette.applications import Starlette

PortOption = Annotated[
    int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1. 0 picks a free one.")
]


def serve_site(site: "Starlette", port: int, greeting: str, *, opens_browser: bool) -> None:
    """Print the site's address, and serve it until Ctrl-C."""
    from evalhouse.present.pages.serving import address_of, listen, serve

    with listen(port) as listener:
        say(address_of(listener))
        sys.stdout.flush()
        warn(f"{greeting} Ctrl-C stops the page.")
        if opens_browser and sys.stdout.isatty():
            typer.launch(address_of(listener))
        serve(site, listener)
