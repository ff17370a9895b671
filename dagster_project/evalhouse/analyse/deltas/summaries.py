"""A metric's statistics over some of one population's runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from evalhouse.analyse.metrics import Metric
from evalhouse.analyse.pairing.populations import Population, Scores
from evalhouse.analyse.pairing.quantities import Quantity, mean_and_quantiles
from evalhouse.analyse.pairing.tasks import TaskScores
from evalhouse.analyse.stats.intervals import Statistic
from evalhouse.core.arrays import Ints

Summary = tuple[str, int, Statistic | None]
"""A quantity's name, the number of runs measured, and the statistic over them."""


def summaries(
    population: Population, measured: Ints, metric: Metric, scores: Scores
) -> Iterator[Summary]:
    """The mean and the quantiles of the `measured` runs' values."""
    values, units = scores.values[measured], population.clusters(measured)
    for quantity in mean_and_quantiles(metric):
        found = quantity.statistic(values, units)
        if found and quantity.q is None and not metric.bounds and not metric.has_negative:
            found = replace(found, limits=(0.0, np.inf))
        yield quantity.name, len(measured), found


def pass_summaries(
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
