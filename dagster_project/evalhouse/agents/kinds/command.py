"""An agent that is a program: one process a call, with JSON on stdin and the reply on stdout."""

import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from evalhouse.agents.kinds.protocol import MAX_REPLY_BYTES, Reply, reply_of, request_body
from evalhouse.core.errors import EvalhouseError


class CommandAgent:
    def __init__(self, arguments: Sequence[str], root: Path) -> None:
        self._arguments, self._root = arguments, root

    def call(self, offered: dict[str, Any], traceparent: str) -> Reply:
        started = time.perf_counter()
        with self._start() as process:
            assert process.stdout
            # A program may write before it has read everything.
            writer = threading.Thread(target=_send, args=(process.stdin, request_body(offered)))
            writer.start()
            output = process.stdout.read(MAX_REPLY_BYTES + 1)
            if is_endless := len(output) > MAX_REPLY_BYTES:
                process.kill()
            code = process.wait()
            writer.join()
        reply = reply_of(output)
        if code and not is_endless:
            reply = Reply(error=f"The agent's process ended with code {code}.")
        reply.latency_ms = (time.perf_counter() - started) * 1000
        return reply

    def _start(self) -> "subprocess.Popen[bytes]":
        try:
            return subprocess.Popen(
                self._arguments, cwd=self._root, stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
        except OSError as error:
            raise EvalhouseError(
                f"agent.command: '{self._arguments[0]}' cannot be started ({error.strerror}). "
                "Give a program on the PATH, or its path from the workspace."
            ) from None


def _send(stdin: IO[bytes], request: bytes) -> None:
    with suppress(BrokenPipeError), stdin:
        stdin.write(request + b"\n")
