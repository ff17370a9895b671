"""A metric's statistics over some of one population's runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from evalhouse.analyse.metrics import Metric
from evalhouse.analyse.pairing.populations import Population, Scores
from evalhouse.analyse.pairing.quantities import Quantity, mean_and_quantiles, pass_chances
from evalhouse.analyse.pairing.selection import Cohort
from evalhouse.analyse.pairing.tasks import TaskScores
from evalhouse.analyse.stats.intervals import Statistic
from evalhouse.core.arrays import Floats, Ints

Summary = tuple[str, int, Statistic | None]
"""A quantity's name, the number of runs measured, and the statistic over them."""


class Measurement(Protocol):
    """One metric of one population by one scorer, from its runs or from their tallies."""

    scorer_version: str
    names: list[str]
    """Of the quantities that it has."""

    def measured(self, cohort: Cohort) -> int:
        """How many of the cohort's runs have a value."""

    def summaries(self, cohorts: Sequence[Cohort]) -> Iterator[tuple[Cohort, Summary]]:
        """Each quantity in each of the cohorts."""


class OfRuns:
    """A `Measurement` from the value of each run."""

    def __init__(self, population: Population, metric: Metric, scores: Scores) -> None:
        self._population, self._metric, self._scores = population, metric, scores
        self._chances: list[Quantity] = []
        if population.origin == "suite" and metric.has_pass_chances:
            trials = np.bincount(population.task[scores.measured(population.runs)])
            self._chances = pass_chances(metric, int(trials.max(initial=0)))
        self.scorer_version = scores.scorer_version
        self.names = [each.name for each in [*mean_and_quantiles(metric), *self._chances]]

    def measured(self, cohort: Cohort) -> int:
        return len(self._scores.measured(self._population.cohorts[cohort]))

    def summaries(self, cohorts: Sequence[Cohort]) -> Iterator[tuple[Cohort, Summary]]:
        population, scores = self._population, self._scores
        for cohort in cohorts:
            runs = scores.measured(population.cohorts[cohort])
            found = list(of_values(self._metric, scores.values[runs], population.clusters(runs)))
            if self._chances:
                found += _pass_summaries(population, runs, self._chances, scores)
            yield from ((cohort, each) for each in found)


def of_values(metric: Metric, values: Floats, units: Ints | None) -> Iterator[Summary]:
    """The mean and the quantiles of some runs' values."""
    for quantity in mean_and_quantiles(metric):
        found = quantity.statistic(values, units)
        yield quantity.name, len(values), floored(metric, found) if quantity.q is None else found


def floored(metric: Metric, mean: Statistic | None) -> Statistic | None:
    """The mean of an amount that is never negative has an interval that is not either."""
    if mean and not metric.bounds and not metric.has_negative:
        return replace(mean, limits=(0.0, np.inf))
    return mean


def _pass_summaries(
    population: Population, measured: Ints, chances: Sequence[Quantity], scores: Scores
) -> Iterator[Summary]:
    """Each pass@k or pass^k, over the tasks that have k trials among the `measured` runs."""
    _, first, task, trials = np.unique(
        population.task[measured], return_index=True, return_inverse=True, return_counts=True
    )
    passes = np.bincount(task, weights=scores.values[measured]).astype(np.float64)
    units = population.unit[measured[first]]
    for quantity in chances:
        values = quantity.by_task(TaskScores(passes, trials))
        enough = ~np.isnan(values)
        mean = quantity.statistic(values[enough], units[enough])
        yield quantity.name, int(trials[enough].sum()), mean
