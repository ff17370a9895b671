"""Runs trials at once, each in a process, because only a process can be stopped from outside."""

import os
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from multiprocessing.connection import Pipe, wait
from pathlib import Path

import msgspec

from evalhouse.agents.plan import Trial
from evalhouse.agents.worker import Reply
from evalhouse.core.errors import EvalhouseError

_LEAST_SECONDS_TO_LOAD = 120
_SECONDS_TO_EXIT = 2
_STDERR = 2


@dataclass(frozen=True)
class Call:
    trial: Trial
    started_at: datetime
    reply: Reply


def call_agent(
    reference: str, root: Path, trials: Sequence[Trial], *, concurrency: int, timeout: float
) -> Generator[Call, None, None]:
    """Yield each call as it ends. Closing the generator stops the calls in flight.

    Raises:
        EvalhouseError: The agent cannot be loaded.
    """
    waiting = deque(trials)
    busy: list[_Worker] = []
    leaving: list[_Worker] = []
    try:
        while waiting or any(worker.trial for worker in busy):
            loading = sum(worker.trial is None for worker in busy)
            for _ in range(min(concurrency - len(busy), len(waiting) - loading)):
                busy.append(_Worker(reference, root, timeout))
            soonest = min(worker.deadline for worker in busy)
            wait([worker.connection for worker in busy], min(soonest - time.monotonic(), 1))
            for worker in [worker for worker in busy if worker.has_news()]:
                if call := worker.finish():
                    yield call
                if not worker.is_alive:
                    busy.remove(worker)
                elif waiting:
                    worker.start(waiting.popleft())
                else:
                    worker.connection.close()
                    busy.remove(worker)
                    leaving.append(worker)
    finally:
        for worker in busy:
            worker.stop()
        # An agent may have telemetry to flush as it exits.
        deadline = time.monotonic() + _SECONDS_TO_EXIT
        for worker in leaving:
            worker.stop(grace=deadline - time.monotonic())


class _Worker:
    """A process that is loading the agent, or else running `trial`."""

    def __init__(self, reference: str, root: Path, timeout: float) -> None:
        self._reference, self._timeout = reference, timeout
        self.connection, theirs = Pipe()
        with theirs:
            module = ["-u", "-P", "-m", "evalhouse.agents.worker"]
            self._process = subprocess.Popen(
                [sys.executable, *module, str(theirs.fileno()), reference, root],
                stdin=subprocess.DEVNULL,
                stdout=_STDERR,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # so that stopping it stops its children too
            )
        self.trial: Trial | None = None
        self._start_clock(max(timeout, _LEAST_SECONDS_TO_LOAD))

    @property
    def is_alive(self) -> bool:
        return not self.connection.closed

    def start(self, trial: Trial) -> None:
        self.trial = trial
        self._start_clock(self._timeout)
        with suppress(ConnectionError):  # `finish` finds that the process is gone.
            self.connection.send_bytes(msgspec.json.encode(trial.offered))

    def has_news(self) -> bool:
        return self.connection.poll() or time.monotonic() >= self.deadline

    def finish(self) -> Call | None:
        reply = self._receive()
        if self.trial:
            return Call(self.trial, self._started_at, reply)
        if reply.error:
            context = "" if self.is_alive else f"'{self._reference}' cannot be imported. "
            raise EvalhouseError(f"{context}{reply.error}")
        return None

    def stop(self, grace: float = 0) -> int:
        self.connection.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(grace)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        return self._process.wait()

    def _start_clock(self, seconds: float) -> None:
        self._started_at, self._started = datetime.now(UTC), time.monotonic()
        self._limit = seconds
        self.deadline = self._started + seconds

    def _receive(self) -> Reply:
        latency_ms = (time.monotonic() - self._started) * 1000
        if not self.connection.poll():
            self.stop()
            error = f"Timeout: the agent timed out after {self._limit:g} s."
            return Reply(error=error, latency_ms=latency_ms)
        try:
            return msgspec.msgpack.decode(self.connection.recv_bytes(), type=Reply)
        except (EOFError, OSError):
            code = self.stop(grace=_SECONDS_TO_EXIT)
            return Reply(
                error=f"The agent's process ended with code {code}.", latency_ms=latency_ms
            )
