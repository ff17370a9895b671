"""Finds the sitting from which a version did worse than before, beyond chance.

Only a drop starts afresh. A later, better sitting pools with the bad one, so that rerunning until
lucky buys nothing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalhouse.analyse.metrics import SUCCESS_METRICS, Metric
from evalhouse.analyse.stats.trials import later_trials_p
from evalhouse.core.arrays import Floats, Ints

LEVEL = 0.01
"""The chance of a false drop at the second sitting. After k sittings it is a k-th of that."""
_LATEST = (1, 2, 4, 8)
"""How many of the latest sittings are tested together, so that a small lasting drop shows."""
_MOST_SITTINGS = 30
_CLEARLY_BETTER = 0.05
# Costs and latencies drift from night to night with no change of code.
_LEAST_SHIFT = {"latency_ms": 0.25}
_LEAST_OTHER_SHIFT = 0.1


@dataclass(frozen=True, eq=False)
class Series:
    """A metric's measured runs, in the order of their sittings."""

    metric: Metric
    values: Floats
    tasks: Ints
    units: Ints
    sittings: Ints


class Decline(NamedTuple):
    sitting: int
    metric: Metric
    before: float
    after: float
    """The metric's mean on the tasks that were run both before the drop and in it."""


def last_decline(watched: Sequence[Series], sittings: int) -> Decline | None:
    """Test each sitting, as it came, against those since the drop before it."""
    watched = [each for each in watched if len(each.values) and np.ptp(each.values)]
    last = None
    for newest in range(1, sittings):
        first = max(last.sitting if last else 0, newest - _MOST_SITTINGS)
        last = next(_declines(watched, first, newest), last)
    return last


def _declines(watched: Sequence[Series], first: int, newest: int) -> Iterator[Decline]:
    for count in _LATEST:
        if (cut := newest + 1 - count) <= first:
            return
        splits = [_Split(each, first, cut, newest) for each in watched]
        successes = [each for each in splits if each.metric.name in SUCCESS_METRICS]
        for split in splits:
            if not (split.is_large and split.p() <= LEVEL / (newest - first) / count / len(splits)):
                continue
            # A slow sitting must not take the place of one that failed.
            if split in successes or all(s.p(-1) > _CLEARLY_BETTER for s in successes):
                yield Decline(cut, split.metric, split.before, split.after)


class _Split:
    """A metric's runs from `first` to `newest`, of which those from `cut` on are the later."""

    def __init__(self, series: Series, first: int, cut: int, newest: int) -> None:
        span = slice(*np.searchsorted(series.sittings, [first, newest + 1]))
        self.metric, self._units = series.metric, series.units[span]
        self._values, self._tasks = series.values[span], series.tasks[span]
        self._is_later = series.sittings[span] >= cut
        self._sign = -1 if self.metric.direction == "lower" else 1
        counts, sums = (
            np.array([np.bincount(self._tasks, w * side) for side in self._sides])
            for w in (np.ones(len(self._values)), self._values)
        )
        shared = counts.all(axis=0)
        means = (sums[:, shared] / counts[:, shared]).sum(axis=1) / max(1, shared.sum())
        self.before, self.after = map(float, means)

    @property
    def _sides(self) -> tuple[Ints, Ints]:
        later = self._is_later.astype(np.intp)
        return 1 - later, later

    @property
    def is_large(self) -> bool:
        least = 0 if self.metric.bounds else _LEAST_SHIFT.get(self.metric.name, _LEAST_OTHER_SHIFT)
        return self._sign * (self.before - self.after) > least * abs(self.before)

    def p(self, sign: int = 1) -> float:
        """For the later runs being worse, or with -1 for their being better."""
        merits = sign * self._sign * self._values
        return later_trials_p(merits, self._is_later, tasks=self._tasks, units=self._units)
