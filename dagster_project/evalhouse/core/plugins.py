"""Runs users' graders, readers and extractors in a worker, where they cannot harm a build."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

from evalhouse.core.errors import BuildError
from evalhouse.core.processes import SECONDS_TO_EXIT, Worker, WorkerLostError

_SECONDS_TO_START = 10
# A plugin is given up after so many lost workers in a row, or once they have cost so much time.
_MOST_LOSSES_IN_A_ROW = 10
_MOST_SECONDS_LOST, _FEWEST_TIMEOUTS = 180, 3


@dataclass(frozen=True)
class Plugin:
    """A user's function. `load` is pickled, and returns the function when a worker calls it.

    The function must catch the user's errors and return plain data, since unpickling one of the
    user's own classes would import the user's code here.
    """

    name: str
    load: Callable[[], Callable[..., Any]]


class Lost(NamedTuple):
    """Stands for the result of a call that never returned. `how` completes "It ..."."""

    how: str


class PluginHost:
    """Calls plugins in one worker, which starts at the first need and again after each loss.

    Args:
        seconds: The time limit of one call.
    """

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._worker: Worker | None = None
        self._loaded: set[str] = set()
        self._losses_in_a_row: Counter[str] = Counter()
        self._seconds_lost: dict[str, float] = {}
        self._given_up: dict[str, Lost] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._worker:
            self._worker.stop(grace=0 if error_type else SECONDS_TO_EXIT)
        self._forget_worker()

    def load(self, plugin: Plugin) -> Worker:
        """Have the worker import the plugin, unless it has.

        Raises:
            EvalhouseError: The import failed, ended the worker or took too long.
        """
        worker = self._worker = self._worker or Worker()
        if plugin.name not in self._loaded:
            seconds = self.seconds + _SECONDS_TO_START
            worker.send(_load, [(plugin,)], seconds)
            try:
                worker.receive(seconds)
            except WorkerLostError as error:
                self._forget_worker()
                raise BuildError(f"'{plugin.name}' cannot be imported: it {_how(error)}.") from None
            self._loaded.add(plugin.name)
        return worker

    def call_each(
        self, plugin: Plugin, calls: Sequence[tuple[Any, ...]], *, limits: int = 1
    ) -> list[Any]:
        """The result of each call, or `Lost`. Each may take `limits` times the time limit."""
        results: list[Any] = []
        while len(results) < len(calls) and plugin.name not in self._given_up:
            results += self._until_lost(plugin, calls[len(results) :], limits * self.seconds)
        return results + [self._given_up.get(plugin.name)] * (len(calls) - len(results))

    def _until_lost(
        self, plugin: Plugin, calls: Sequence[tuple[Any, ...]], seconds: float
    ) -> Iterator[Any]:
        name, started = plugin.name, time.monotonic()
        worker = self.load(plugin)
        worker.send(partial(_call, name), calls, seconds)
        last_result_at = time.monotonic()
        seconds_to_start = last_result_at - started
        try:
            for _ in calls:
                yield worker.receive(seconds)
                self._losses_in_a_row[name], last_result_at = 0, time.monotonic()
        except WorkerLostError as error:
            self._forget_worker()
            self._count_loss(name, seconds_to_start + time.monotonic() - last_result_at, error)
            yield Lost(_how(error))

    def _count_loss(self, name: str, seconds: float, error: WorkerLostError) -> None:
        self._losses_in_a_row[name] += 1
        self._seconds_lost[name] = lost = self._seconds_lost.get(name, 0) + seconds
        patience = max(_MOST_SECONDS_LOST, _FEWEST_TIMEOUTS * self.seconds)
        if self._losses_in_a_row[name] >= _MOST_LOSSES_IN_A_ROW or lost >= patience:
            self._given_up[name] = Lost(
                f"was not called, since too many calls never returned. The last {_how(error)}"
            )

    def _forget_worker(self) -> None:
        self._worker = None
        self._loaded.clear()


def _how(error: WorkerLostError) -> str:
    return f"{error} (plugins.timeout_seconds)" if error.is_timeout else str(error)


_functions: dict[str, Callable[..., Any]] = {}
"""In a worker, the plugins that it has loaded."""


def _load(plugin: Plugin) -> None:
    _functions[plugin.name] = plugin.load()


def _call(name: str, *arguments: Any) -> Any:
    return _functions[name](*arguments)
