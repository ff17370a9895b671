"""A real Firefox, driven over WebDriver BiDi. Playwright can drive only a build of its own."""

import base64
import json
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from websockets.sync.client import connect

_READY = "WebDriver BiDi listening on "


class Firefox:
    def __init__(self, socket):
        self._socket = socket
        self._ask("session.new", capabilities={})
        self._tab = self._ask("browsingContext.create", type="tab")["context"]

    def goto(self, address):
        self._ask("browsingContext.navigate", context=self._tab, url=address, wait="complete")

    def evaluate(self, expression):
        """The value of an expression that gives a text, a number or a truth value."""
        target = {"context": self._tab}
        found = self._ask(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        return found["result"].get("value")

    def pdf(self):
        """The page on A4."""
        paper = {"width": 21.0, "height": 29.7}
        return base64.b64decode(
            self._ask("browsingContext.print", context=self._tab, page=paper)["data"]
        )

    def _ask(self, method, **parameters):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        reply = json.loads(self._socket.recv(timeout=120))
        assert reply["type"] == "success", reply
        return reply["result"]


@contextmanager
def firefox_in(profile):
    """Start Firefox with its profile in an empty folder, or skip the test."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("Firefox is absent")
    # Offline, it talks to nobody but the test.
    command = [program, "--headless", "--offline", "--no-remote", "--profile", profile]
    command += ["--remote-debugging-port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            address = next(line for line in process.stderr if _READY in line).split()[-1]
            with connect(f"{address}/session", max_size=None, proxy=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()
