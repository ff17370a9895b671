"""Keeps other web sites, which can make a browser send requests to this machine, off the page."""

import re

from starlette.datastructures import Headers
from starlette.middleware.base import RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

# Any port, so that a forwarded one works. It is the name that a rebound domain cannot have.
_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


async def guard(command: str, request: Request, proceed: RequestResponseEndpoint) -> Response:
    if _is_own(request.headers):
        response = await proceed(request)
    else:
        response = PlainTextResponse(f"Open the address that `evalhouse {command}` printed.", 403)
    is_asset = response.status_code == 200 and request.scope["path"].startswith("/static/")
    response.headers.update(
        {**_HEADERS, "Cache-Control": "max-age=600" if is_asset else "no-store"}
    )
    return response


def _is_own(headers: Headers) -> bool:
    host = headers.get("host", "")
    return (
        _LOOPBACK_HOST.fullmatch(host) is not None
        and headers.get("origin") in (None, f"http://{host}")
        and headers.get("sec-fetch-site") in (None, "same-origin", "none")
    )
