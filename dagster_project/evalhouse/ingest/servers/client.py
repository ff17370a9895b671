"""Asks a server for JSON, waits out its rate limits, and says clearly why it cannot be read.

No message quotes a reply or a header, since either may hold a key or a user's text.
"""

import base64
import os
import re
import ssl
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from threading import Event
from typing import Any, Protocol, TypeVar

import httpx2
import msgspec

from evalhouse import __version__
from evalhouse.core.config.sources import Source
from evalhouse.core.errors import EvalhouseError, SourceError

RETRY_SECONDS = (0.5, 1.0, 2.0)
"""The pauses before a request that failed is sent again."""

MAX_WAIT_SECONDS = 900
MAX_REPLY_SECONDS = 300
MAX_REPLY_BYTES = 1 << 30
NOT_FOUND = "404"

_CONNECT_SECONDS = 10
_QUIET_WAIT_SECONDS = 5
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_ESCAPE = re.compile(rb"(?i)\\(?:\\|ud[89ab]..\\ud[c-f]..|(?P<half>ud[89a-f]..))")


class Page(Protocol):
    @property
    def following(self) -> str | None:
        """What asks for the next page, unless this is the last."""


Reply = TypeVar("Reply")
SomePage = TypeVar("SomePage", bound=Page)


class Environment:
    """A source's environment variables. It remembers which were asked for, to name them."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.names: list[str] = []

    def get(self, name: str) -> str:
        self.names.append(name := self._source.env_prefix + name)
        value = os.environ.get(name, "").strip()
        if not (value.isascii() and value.isprintable()):
            raise EvalhouseError(f"{name} holds a character that no key has. Set it again.")
        return value

    def require(self, name: str) -> str:
        if not (value := self.get(name)):
            raise SourceError(
                f"{self._source.path} cannot be read without a key. Set {self.names[-1]}."
            )
        return value


def basic(user: str, password: str) -> dict[str, str]:
    return {"Authorization": f"Basic {base64.b64encode(f'{user}:{password}'.encode()).decode()}"}


class Client:
    """Talks to the source's `url` and to nothing else. Threads may share it."""

    def __init__(self, source: Source, headers: Callable[[Environment], dict[str, str]]) -> None:
        self._source = source
        self._environment = Environment(source)
        self._closed = Event()
        self._http = httpx2.Client(
            headers={"User-Agent": f"evalhouse/{__version__}", **headers(self._environment)},
            timeout=httpx2.Timeout(MAX_REPLY_SECONDS, connect=_CONNECT_SECONDS),
            follow_redirects=False,
            trust_env=False,
            verify=ssl.create_default_context(),
        )

    def close(self) -> None:
        self._closed.set()
        self._http.close()

    def ask(
        self, shape: type[Reply], route: str, query: Mapping[str, Any], body: Any = None
    ) -> Reply:
        """The reply, decoded. With a `body` the request is a POST."""
        content = self.download(route, query, body)
        try:
            return msgspec.json.decode(content, type=shape)
        except (ValueError, RecursionError):
            raise self.failure(
                f"its reply to {route} is not that of its API",
                "Check the source's `url`, and that no login page stands before it.",
            ) from None

    def pages(self, ask_for: Callable[[str | None], SomePage]) -> Iterator[SomePage]:
        """Every page up to the one that names no other. An empty one is not the end."""
        following, asked = None, set()
        while True:
            page = ask_for(following)
            yield page
            if not (following := page.following):
                return
            if following in asked:
                raise self.failure("its pages go round in a circle", "Check the server's log.")
            asked.add(following)

    def download(self, route: str, query: Mapping[str, Any], body: Any = None) -> bytes:
        retries, waited = iter(RETRY_SECONDS), 0.0
        while True:
            try:
                response, content = self._send(route, query, body)
            except httpx2.RequestError as error:
                pause, cause = next(retries, None), _describe(error)
            else:
                if response.is_success:
                    return well_formed(content)
                cause = f"it answered {response.status_code} to {route}"
                if response.status_code == httpx2.codes.TOO_MANY_REQUESTS:
                    pause = self._rate_limit_pause(response, waited)
                elif response.is_server_error:
                    pause = next(retries, None)
                else:
                    raise self._refusal(response, cause)
            if pause is None or self._closed.wait(pause):
                raise self.failure(cause, "Check the source's `url`, and that the server is up.")
            waited += pause

    def failure(self, cause: str, remedy: str, code: str | None = None) -> SourceError:
        return SourceError(
            f"{self._source.path} cannot be read: {cause}. {remedy} "
            "The next build fetches all that this one missed.",
            code,
        )

    def _send(
        self, route: str, query: Mapping[str, Any], body: Any
    ) -> tuple[httpx2.Response, bytes]:
        method, url = "GET" if body is None else "POST", self._source.address + route
        given = {name: value for name, value in query.items() if value is not None}
        # The client's own timeout restarts with every byte, so a trickle would never end.
        deadline, content = time.monotonic() + MAX_REPLY_SECONDS, bytearray()
        with self._http.stream(method, url, params=given, json=body) as response:
            for block in response.iter_bytes():
                content += block
                if time.monotonic() > deadline:
                    raise httpx2.ReadTimeout("")
                if len(content) > MAX_REPLY_BYTES:
                    raise self.failure(
                        f"a reply holds more than {MAX_REPLY_BYTES >> 30} GB",
                        "Export these traces as files, or leave them out with `since`.",
                    )
        return response, bytes(content)

    def _rate_limit_pause(self, response: httpx2.Response, waited: float) -> float:
        """As long as the server asks. If it does not say, the pauses double up to a minute."""
        stated = _seconds(response.headers.get("Retry-After", ""))
        pause = max(min(waited, 60) if stated is None else stated, RETRY_SECONDS[0])
        if waited + pause > MAX_WAIT_SECONDS:
            raise self.failure(
                f"its rate limit lasts more than {MAX_WAIT_SECONDS // 60} minutes", "Build later."
            )
        if pause > _QUIET_WAIT_SECONDS:
            print(
                f"{self._source.path}: waiting {pause:.0f} s for its rate limit.", file=sys.stderr
            )
        return pause

    def _refusal(self, response: httpx2.Response, cause: str) -> SourceError:
        if response.status_code in (httpx2.codes.UNAUTHORIZED, httpx2.codes.FORBIDDEN):
            names = ", ".join(self._environment.names)
            remedy = f"Its key is missing, wrong or expired. Check {names}."
        elif httpx2.codes.is_redirect(response.status_code):
            remedy = "A redirect is never followed, so give the server's own address as `url`."
        else:
            remedy = "Check the source's `url` and `project`, and the server's version."
        return self.failure(cause, remedy, str(response.status_code))


def well_formed(content: bytes) -> bytes:
    """The JSON without NaN and halves of characters, one of which would cost its whole page."""
    from evalhouse.readers.documents import without_non_finite

    if _SURROGATE.search(content):
        content = _ESCAPE.sub(lambda found: rb"\ufffd" if found["half"] else found[0], content)
    return without_non_finite(content)


def _describe(error: httpx2.RequestError) -> str:
    if isinstance(error, httpx2.TimeoutException):
        return "it did not answer in time"
    if not isinstance(error, httpx2.ConnectError):
        return "the connection broke"
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "its certificate is not trusted (SSL_CERT_FILE names the authorities to trust)"
    return "no connection could be made"


def _seconds(retry_after: str) -> float | None:
    """The header gives seconds or a date."""
    if retry_after.replace(".", "", 1).isdecimal():
        return float(retry_after)
    with suppress(TypeError, ValueError):
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    return None
