"""What is estimated from a metric: its mean, a quantile, pass@k or pass^k."""

from dataclasses import dataclass

import numpy as np

from evalhouse.analyse.metrics import QUANTILES, Metric
from evalhouse.analyse.pairing.tasks import TaskScores
from evalhouse.analyse.stats.intervals import Statistic
from evalhouse.analyse.stats.means import sample_mean
from evalhouse.analyse.stats.quantiles import quantile, sample_quantile
from evalhouse.analyse.stats.trials import pass_all, pass_any
from evalhouse.core.arrays import Bounds, Floats, Ints, stable_mean

REPORTED_KS = (1, 2, 3, 4, 5, 8, 10, 16, 20, 32, 50, 64, 100)


@dataclass(frozen=True)
class Quantity:
    """The quantile `q` of a metric, the mean of its tasks' `pass_k`, or else its plain mean."""

    name: str
    bounds: Bounds | None
    q: float | None = None
    pass_k: tuple[str, int] | None = None
    """`@` if any of k trials must pass or `^` if all must, and k."""

    def by_task(self, scores: TaskScores) -> Floats:
        """Each task's mean, or its chance to pass. NaN where it has too few trials."""
        if self.pass_k is None:
            return scores.total / np.where(scores.measured > 0, scores.measured, np.nan)
        chance = pass_all if self.pass_k[0] == "^" else pass_any
        return chance(scores.total, scores.measured, self.pass_k[1])

    def level(self, values: Floats) -> float | None:
        """The mean or the quantile of some values. None if there are none."""
        if not len(values):
            return None
        return stable_mean(values) if self.q is None else quantile(np.sort(values), self.q)

    def statistic(self, values: Floats, clusters: Ints | None) -> Statistic | None:
        """The `level`, with what its interval needs."""
        if not len(values):
            return None
        if self.q is None:
            return sample_mean(values, bounds=self.bounds, clusters=clusters)
        return sample_quantile(values, self.q, clusters=clusters)


def mean_and_quantiles(metric: Metric) -> list[Quantity]:
    """A metric's mean, and then the quantiles that the tables report of it."""
    named = {metric.name: None, **QUANTILES.get(metric.name, {})}
    return [Quantity(name, metric.bounds, q) for name, q in named.items()]


def pass_chances(metric: Metric, most_trials: int, *, least_k: int = 1) -> list[Quantity]:
    """The reported pass@k and pass^k: none unless a pass/fail success has repeated trials."""
    return [
        Quantity(f"{metric.name}.pass{sign}{k}", metric.bounds, pass_k=(sign, k))
        for k in REPORTED_KS
        for sign in "@^"
        if metric.has_pass_chances and most_trials > 1 and least_k <= k <= most_trials
    ]
