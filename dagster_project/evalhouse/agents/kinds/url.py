"""An agent behind a URL: one POST a call, through no proxy and after no redirect."""

import os
import time
from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from string import Template
from typing import Any
from urllib.parse import quote, urlsplit

from evalhouse.agents.kinds.protocol import MAX_REPLY_BYTES, Reply, reply_of, request_body
from evalhouse.core.errors import EvalhouseError

_LONGEST_ERROR = 300
_WRONG_ADDRESS = (301, 302, 303, 307, 308, 401, 404, 405)


class UrlAgent:
    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        self._address = urlsplit(url)
        target = self._address._replace(scheme="", netloc="", fragment="").geturl()
        self._target = quote(target, safe="%/?&=:@!$'()*+,;") or "/"
        self._headers = {"content-type": "application/json"} | {
            name.lower(): _expanded(name, value) for name, value in headers.items()
        }

    def call(self, offered: dict[str, Any], traceparent: str) -> Reply:
        with closing(self._connect()) as connection:
            started = time.perf_counter()
            try:
                headers = self._headers | {"traceparent": traceparent}
                reply = self._post(connection, request_body(offered), headers)
            except (HTTPException, OSError):
                reply = Reply(error="The connection to the agent broke before its reply was whole.")
        reply.latency_ms = (time.perf_counter() - started) * 1000
        reply.is_flushed = False
        return reply

    def _connect(self) -> HTTPConnection:
        kind = HTTPSConnection if self._address.scheme == "https" else HTTPConnection
        connection = kind(self._address.netloc)
        try:
            connection.connect()
        except OSError as error:
            raise EvalhouseError(
                f"agent.url: cannot connect to {self._address.netloc} ({error.strerror or error}). "
                "Start the agent's server, or correct the address."
            ) from None
        return connection

    def _post(self, connection: HTTPConnection, body: bytes, headers: dict[str, str]) -> Reply:
        connection.request("POST", self._target, body, headers)
        response = connection.getresponse()
        content = response.read(MAX_REPLY_BYTES + 1)
        if response.length and len(content) <= MAX_REPLY_BYTES:
            raise HTTPException("The body is shorter than its stated length.")
        if response.status < 300:
            return reply_of(content)
        said = " ".join(content.decode(errors="replace").split())
        # Text is cut at a space, since half of a secret would escape redaction.
        said = said if len(said) <= _LONGEST_ERROR else said[:_LONGEST_ERROR].rpartition(" ")[0]
        return Reply(
            error=f"The agent's server answered {response.status}. {said}".strip(),
            is_refused=response.status in _WRONG_ADDRESS,
        )


def _expanded(name: str, value: str) -> str:
    """A header's value, with each `${VARIABLE}` filled in."""
    template = Template(value)
    for variable in template.get_identifiers():
        if not os.environ.get(variable):
            raise EvalhouseError(f"agent.headers: {name} needs {variable}, which is not set.")
    text = template.safe_substitute(os.environ).strip()
    if not ((name + text).isascii() and (name + text).isprintable()) or ":" in name:
        raise EvalhouseError(f"agent.headers: {name} holds characters that no header may have.")
    return text
