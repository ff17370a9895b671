"""Runs trials at once, each in a process, because only a process can be stopped from outside."""

import time
from collections import deque
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from multiprocessing.connection import wait
from pathlib import Path

import msgspec

from evalhouse.agents.plan import Trial
from evalhouse.agents.worker import Reply, call, load
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.processes import SECONDS_TO_EXIT, Worker, WorkerLostError

_LEAST_SECONDS_TO_LOAD = 120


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
            wait([worker.process.fileno() for worker in busy], min(soonest - time.monotonic(), 1))
            for worker in [worker for worker in busy if worker.has_news()]:
                if ended := worker.finish():
                    yield ended
                if not worker.is_alive:
                    busy.remove(worker)
                elif waiting:
                    worker.start(waiting.popleft())
                else:
                    worker.process.dismiss()
                    busy.remove(worker)
                    leaving.append(worker)
    finally:
        for worker in busy:
            worker.process.stop()
        # An agent may have telemetry to flush as it exits.
        deadline = time.monotonic() + SECONDS_TO_EXIT
        for worker in leaving:
            worker.process.stop(grace=deadline - time.monotonic())


class _Worker:
    """A process that is loading the agent, or else running `trial`."""

    def __init__(self, reference: str, root: Path, timeout: float) -> None:
        self._reference, self._root, self._timeout = reference, root, timeout
        self.process, self.is_alive = Worker(), True
        self.process.send(load, [(reference, root)])
        self.trial: Trial | None = None
        self._start_clock(max(timeout, _LEAST_SECONDS_TO_LOAD))

    def start(self, trial: Trial) -> None:
        self.trial = trial
        self._start_clock(self._timeout)
        self.process.send(call, [(self._reference, self._root, msgspec.json.encode(trial.offered))])

    def has_news(self) -> bool:
        return self._has_answered() or time.monotonic() >= self.deadline

    def finish(self) -> Call | None:
        reply = self._receive()
        if self.trial:
            return Call(self.trial, self._started_at, reply)
        if reply.error:
            context = "" if self.is_alive else f"'{self._reference}' cannot be imported. "
            raise EvalhouseError(f"{context}{reply.error}")
        return None

    def _has_answered(self) -> bool:
        return bool(wait([self.process.fileno()], 0))

    def _start_clock(self, seconds: float) -> None:
        self._started_at, self._started = datetime.now(UTC), time.monotonic()
        self._limit = seconds
        self.deadline = self._started + seconds

    def _receive(self) -> Reply:
        latency_ms = (time.monotonic() - self._started) * 1000
        if not self._has_answered():
            self.process.stop()
            error = f"Timeout: the agent timed out after {self._limit:g} s."
        else:
            try:
                reply: Reply = self.process.receive()
                return reply
            except WorkerLostError:
                error = f"The agent's process ended with code {self.process.stop()}."
        self.is_alive = False
        return Reply(error=error, latency_ms=latency_ms)
