"""A metric's statistics over some of one population's runs."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evalhouse.analyse.metrics import QUANTILES, Metric
from evalhouse.analyse.pairing.runs import Population, Runs, Scores
from evalhouse.analyse.stats.intervals import Statistic
from evalhouse.analyse.stats.means import sample_mean
from evalhouse.analyse.stats.quantiles import sample_quantile
from evalhouse.core.arrays import Ints

Summary = tuple[str, int, Statistic | None]
"""A metric's name, the number of runs measured, and the statistic over them."""


def summaries(
    runs: Runs, population: Population, measured: Ints, metric: Metric, scores: Scores
) -> Iterator[Summary]:
    """The mean over runs that have a value, and the quantiles that the metric is also known by."""
    quantiles = QUANTILES.get(metric.name, {})
    if not len(measured):
        yield from ((name, 0, None) for name in (metric.name, *quantiles))
        return
    values, units = scores.values[measured], runs.clusters(population, measured)
    mean = sample_mean(values, bounds=metric.bounds, clusters=units)
    if not metric.bounds and not metric.has_negative:
        mean = replace(mean, limits=(0.0, np.inf))
    yield metric.name, len(measured), mean
    for name, q in quantiles.items():
        yield name, len(measured), sample_quantile(values, q, clusters=units)
