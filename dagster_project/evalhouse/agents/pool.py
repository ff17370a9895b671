"""Keeps the workers that call an agent. Only a process can be stopped from outside."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from evalhouse.agents import worker
from evalhouse.agents.kinds.protocol import Reply
from evalhouse.agents.telemetry.matching import Marks
from evalhouse.core.config.agent import Agent
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.processes import SECONDS_TO_EXIT, Worker, WorkerLostError
from evalhouse.core.values import Json

_LEAST_SECONDS_TO_LOAD = 120


class StoppedError(Exception):
    """The attempt was given up from outside."""


@dataclass(frozen=True)
class Caller:
    """A worker, and the key that the spans of its processes carry."""

    process: Worker
    key: str


class Pool:
    """Lends a worker to each attempt, so that all its turns reach one process. Threads share it.

    Args:
        environment: Gives the variables for the agent's processes, from a worker's key.
    """

    def __init__(
        self, agent: Agent, root: Path, environment: Callable[[str], Mapping[str, str]]
    ) -> None:
        self._agent, self._root, self._environment = agent, root, environment
        self._lock = threading.Lock()
        self._idle: list[Caller] = []
        self._lent: set[Caller] = set()
        self._is_stopping = False
        self._has_answered = False

    @contextmanager
    def caller(self) -> Iterator[Caller]:
        """Lend a worker that has loaded the agent.

        Raises:
            EvalhouseError: The agent cannot be loaded.
        """
        with self._lock:
            self.check_stop()
            is_new = not self._idle
            caller = Caller(Worker(), secrets.token_hex(8)) if is_new else self._idle.pop()
            self._lent.add(caller)
        is_usable = False
        try:
            if is_new:
                self._load(caller)
            yield caller
            is_usable = caller.process.fileno() >= 0
        finally:
            with self._lock:
                self._lent.remove(caller)
                if is_usable := is_usable and not self._is_stopping:
                    self._idle.append(caller)
            if not is_usable:
                caller.process.stop()

    def call(self, caller: Caller, offered: Json, marks: Marks) -> Reply:
        """Make one call. A timeout or a dead process comes back as the reply's error.

        Raises:
            EvalhouseError: The agent cannot be reached.
        """
        self.check_stop()
        started, seconds = time.monotonic(), self._agent.timeout_seconds
        caller.process.send(worker.call, [(msgspec.json.encode(offered), marks.traceparent)])
        try:
            reply: Reply = caller.process.receive(seconds)
        except WorkerLostError as lost:
            return Reply(
                error=_described(lost, caller, seconds),
                latency_ms=(time.monotonic() - started) * 1000,
                is_flushed=self._agent.url is None,
            )
        if reply.is_refused and not self._has_answered:
            raise EvalhouseError(f"Check agent.url and agent.headers. {reply.error}")
        self._has_answered = True
        return reply

    def check_stop(self) -> None:
        if self._is_stopping:
            raise StoppedError

    @contextmanager
    def stopping(self) -> Iterator[None]:
        """End the calls in flight, and start none within the block."""
        with self._lock:
            self._is_stopping = True
            for caller in self._lent:
                caller.process.kill()
        yield
        self._is_stopping = False

    def close(self) -> None:
        for caller in self._idle:
            caller.process.dismiss()
        # An agent may have work of its own to do as it exits.
        deadline = time.monotonic() + SECONDS_TO_EXIT
        for caller in self._idle:
            caller.process.stop(grace=max(deadline - time.monotonic(), 0))

    def _load(self, caller: Caller) -> None:
        agent = self._agent
        plain = {key: getattr(agent, key) for key in ("python", "arguments", "url", "headers")}
        caller.process.send(worker.load, [(plain, self._root, self._environment(caller.key))])
        seconds = max(agent.timeout_seconds, _LEAST_SECONDS_TO_LOAD)
        try:
            caller.process.receive(seconds)
        except WorkerLostError as lost:
            how = _described(lost, caller, seconds)
            raise EvalhouseError(
                f"'{agent.python or 'The agent'}' cannot be imported. {how}"
            ) from None


def _described(lost: WorkerLostError, caller: Caller, seconds: float) -> str:
    if lost.is_timeout:
        return f"Timeout: the agent timed out after {seconds:g} s."
    return f"The agent's process ended with code {caller.process.stop()}."
