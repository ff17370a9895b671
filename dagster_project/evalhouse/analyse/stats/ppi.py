"""A judge's rate, corrected by human labels: PPI++ (Angelopoulos, Duchi and Zrnic, 2023)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from evalhouse.analyse.stats.intervals import Statistic
from evalhouse.analyse.stats.resampling import MeanTerm, Units
from evalhouse.analyse.stats.weights import Stream, normal
from evalhouse.core.arrays import Floats, as_pairs, as_values, stable_mean


@dataclass(frozen=True, eq=False)
class _CorrectedTerm:
    judged_mean: float
    judged_error: float
    correction: MeanTerm

    def draw(self, stream: Stream) -> Floats:
        return self.judged_mean + self.judged_error * normal(stream) + self.correction.draw(stream)


def corrected_rate(
    *, judged: ArrayLike, judge: ArrayLike, human: ArrayLike, probability: ArrayLike
) -> Statistic:
    """The rate that people would have given on all runs. Scores lie in [0, 1].

    `judged` is the judge's score on every run. The other three have an entry for each labelled
    run: the judge's score, the label, and the probability with which the run was drawn.
    """
    everything = as_values(judged)
    scores, labels = as_pairs(judge, human)
    _, chances = as_pairs(labels, probability)
    if chances.min() <= 0 or chances.max() > 1:
        raise ValueError("inclusion probabilities must be above 0 and at most 1")
    order = np.lexsort((scores, labels, chances))
    scores, labels, weights = scores[order], labels[order], 1 / chances[order]

    def centred(values: Floats) -> Floats:
        return weights * (values - float(np.average(values, weights=weights)))

    trust = 1.0  # The paper's lambda: the weight that the judge earns, from 0 (labels alone) to 1.
    if scores.min() < scores.max():
        slope = (centred(labels) * centred(scores)).sum() / np.square(centred(scores)).sum()
        trust = float(np.clip(slope, 0, 1))
    errors = labels - trust * scores
    units = Units.ordered(weights * errors, weights)
    judged_mean = trust * stable_mean(everything)
    judged_variance = trust**2 * float(np.sort(everything).var()) / len(everything)
    return Statistic(
        min(max(judged_mean + units.mean, 0.0), 1.0),
        "weighted PPI++",
        len(units),
        _CorrectedTerm(judged_mean, math.sqrt(judged_variance), MeanTerm(units, (-trust, 1.0))),
        limits=(0.0, 1.0),
    )
