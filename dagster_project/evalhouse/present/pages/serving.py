"""Serves a site on this machine's loopback address, behind the guard."""

import hmac
import socket
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles

from evalhouse.core.errors import EvalhouseError
from evalhouse.present.pages.guard import guard

LOOPBACK = "127.0.0.1"
_MAX_FORM_BYTES = 2**20


def guarded_site(
    command: str, routes: Sequence[BaseRoute], static: Path, handlers: Mapping[Any, Any]
) -> Starlette:
    """The web app that `evalhouse COMMAND` serves. `handlers` answer exceptions, by their type."""
    return Starlette(
        routes=[*routes, Mount("/static", StaticFiles(directory=static))],
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=partial(guard, command))],
        exception_handlers=handlers,
    )


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise EvalhouseError(
            f"Port {port}: {error.strerror}. Choose another with --port, or 0 for a free one."
        ) from None


def address_of(listener: socket.socket) -> str:
    return f"http://{LOOPBACK}:{listener.getsockname()[1]}"


def serve(site: Starlette, listener: socket.socket) -> None:
    config = uvicorn.Config(site, log_level="warning", lifespan="off", ws="none")
    uvicorn.Server(config).run([listener])


async def posted_fields(request: Request) -> dict[str, str]:
    """The posted form's fields, less the blank ones."""
    body = bytearray()
    async for block in request.stream():
        body += block
        if len(body) > _MAX_FORM_BYTES:
            raise EvalhouseError("The form holds more than 1 MB. Shorten what you typed.")
    return dict(parse_qsl(body.decode(errors="replace")))


def has_token(fields: Mapping[str, str], token: str) -> bool:
    """Whether a form is one that the site itself gave out."""
    return hmac.compare_digest(fields.get("token", "").encode(), token.encode())
