"""Suite runs gathered by task: the evidence behind paired deltas."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evalhouse.analyse.metrics import Metric
from evalhouse.analyse.pairing.runs import Population, Runs, Scores
from evalhouse.analyse.pairing.selection import Cohort
from evalhouse.analyse.stats.trials import pass_all, pass_any
from evalhouse.core.arrays import Floats, Ints, distinct, group_sums

REPORTED_KS = (1, 2, 3, 4, 5, 8, 10, 16, 20, 32, 50, 64, 100)


@dataclass(frozen=True, eq=False)
class TaskScores:
    """One version's trials on one metric, with an entry for each task of a `Tasks`."""

    total: Floats
    """The sum of the measured trials' values."""
    measured: Ints

    @property
    def means(self) -> Floats:
        """NaN for a task with no measured trial."""
        return self.total / np.where(self.measured > 0, self.measured, np.nan)


class Tasks:
    """The tasks that any of some suite populations ran, in one order for all of them.

    A task is in a cohort if any of its runs is, on any side. So it pairs even when only one
    version recorded the attribute.
    """

    def __init__(self, runs: Runs, populations: Sequence[Population]) -> None:
        self._runs = runs
        members = np.concatenate([population.runs for population in populations])
        self._numbers = distinct(runs.task[members])
        self._position = np.zeros(self._numbers[-1] + 1, dtype=np.intp)
        self._position[self._numbers] = np.arange(len(self._numbers))
        units = np.empty(len(self), dtype=np.intp)
        units[self._positions(members)] = runs.unit[members]  # A task's runs share their unit.
        self.clusters: Ints | None = units if np.bincount(units).max() > 1 else None
        self.cohorts: dict[Cohort, Ints] = {}
        for cohort in {cohort for population in populations for cohort in population.cohorts}:
            sides = [p.cohorts[cohort] for p in populations if cohort in p.cohorts]
            self.cohorts[cohort] = distinct(self._positions(np.concatenate(sides)))

    def __len__(self) -> int:
        return len(self._numbers)

    def scores(self, population: Population, scores: Scores) -> TaskScores:
        runs = scores.measured(population.runs)
        tasks = self._positions(runs)
        return TaskScores(
            total=group_sums(scores.values[runs], tasks, length=len(self)),
            measured=np.bincount(tasks, minlength=len(self)),
        )

    def _positions(self, runs: Ints) -> Ints:
        return self._position[self._runs.task[runs]]


def reported_ks(metric: Metric, most_trials: int) -> list[int]:
    """The k of pass@k and pass^k: none unless a pass/fail success metric has repeated trials."""
    if metric.has_pass_chances and most_trials > 1:
        return [k for k in REPORTED_KS if k <= most_trials]
    return []


def pass_names(metric: Metric, k: int) -> tuple[str, str]:
    return f"{metric.name}.pass@{k}", f"{metric.name}.pass^{k}"


def pass_chances(
    metric: Metric, passes: Floats, trials: Ints, k: int
) -> Iterator[tuple[str, Floats]]:
    """pass@k and pass^k by name, for each task. NaN where a task has fewer than k trials."""
    chances = pass_any(passes, trials, k), pass_all(passes, trials, k)
    return zip(pass_names(metric, k), chances, strict=True)
