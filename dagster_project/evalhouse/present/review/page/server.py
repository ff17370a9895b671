"""The page's routes, and the server on this machine's loopback address."""

import hmac
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import jinja2
import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from evalhouse import __version__
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.text import number_text
from evalhouse.present.review.page import form
from evalhouse.present.review.page.desk import Desk
from evalhouse.present.review.page.guard import guard
from evalhouse.readers.tables.aliases import alias_of, id_of

LOOPBACK = "127.0.0.1"
_MAX_FORM_BYTES = 2**20
_FOLDER = Path(__file__).parent

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_FOLDER / "templates"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(alias=alias_of, number=number_text)
_templates.globals.update(form=form, release=__version__)


def application(desk: Desk) -> Starlette:
    """Make the web app. Its handlers block, so requests come one at a time and need no locks."""

    def render(template: str, status: int = 200, **values: Any) -> Response:
        html = _templates.get_template(template).render(desk=desk, **values)
        return HTMLResponse(html, status)

    async def show(request: Request) -> Response:
        return render("label.html", after=request.query_params.get("after"), **desk.next_run())

    async def reveal(request: Request) -> Response:
        return render("reveal.html", **desk.reveal(id_of(request.path_params["run"])))

    def action(name: str, act: Callable[[dict[str, str]], None]) -> Route:
        async def post(request: Request) -> Response:
            fields = await _fields(request)
            if not hmac.compare_digest(fields.get("token", "").encode(), desk.token.encode()):
                problem = "This form is from another review. Nothing was saved."
                return render("problem.html", 403, problem=problem)
            act(fields)
            return RedirectResponse(f"/?after={name}", 303)

        return Route(f"/{name}", post, methods=["POST"])

    async def explain(request: Request, error: Exception) -> Response:
        if isinstance(error, OSError):
            return render("problem.html", 500, problem=f"Nothing is confirmed as saved: {error}")
        return render("problem.html", 400, problem=str(error))

    return Starlette(
        routes=[
            Route("/", show),
            Route("/labelled/{run}", reveal),
            action("save", desk.save),
            action("undo", desk.undo),
            action("skip", desk.skip),
            Mount("/static", StaticFiles(directory=_FOLDER / "static")),
        ],
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=guard)],
        exception_handlers={EvalhouseError: explain, OSError: explain},
    )


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise EvalhouseError(
            f"Port {port}: {error.strerror}. Choose another with --port, or 0 for a free one."
        ) from None


def serve(desk: Desk, listener: socket.socket) -> None:
    config = uvicorn.Config(application(desk), log_level="warning", lifespan="off", ws="none")
    uvicorn.Server(config).run([listener])


async def _fields(request: Request) -> dict[str, str]:
    """The posted form's fields, less the blank ones."""
    body = bytearray()
    async for block in request.stream():
        body += block
        if len(body) > _MAX_FORM_BYTES:
            raise EvalhouseError("The form holds more than 1 MB. Shorten its notes.")
    return dict(parse_qsl(body.decode(errors="replace")))
