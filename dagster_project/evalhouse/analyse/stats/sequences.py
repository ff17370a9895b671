"""Intervals and tests that stay valid however often the data are looked at as they come in.

They are the asymptotic confidence sequences of Waudby-Smith et al. (2024), "Time-uniform central
limit theory and asymptotic confidence sequences".
"""

import math
from dataclasses import replace

import numpy as np

from evalhouse.analyse.stats.intervals import DRAWS, TAIL, Looks, Statistic, Z
from evalhouse.analyse.stats.resampling import MeanTerm, Term
from evalhouse.analyse.stats.unpaired import difference
from evalhouse.analyse.stats.weights import Stream


def watched_difference(
    baseline: Statistic, candidate: Statistic, *, windows: float, is_higher_better: bool = True
) -> Statistic:
    """Candidate minus baseline, for two independent samples that are looked at again and again.

    The smaller side is taken to vary at least as much as the larger, since it may not have met
    its rare failures yet. For the same reason, a rate's worse end moves out as Wilson's does.

    Args:
        windows: How many times over the data are replaced while the error rate is to hold.
    """
    found = difference(baseline, candidate)
    small, large = sorted((baseline, candidate), key=lambda side: side.units)
    if small.term is None or large.term is None:
        return found
    of_large = _variance(large.term)
    of_small = max(_variance(small.term), of_large * large.units / small.units)
    looks = Looks((of_small + of_large) ** 0.5, small.units, windows)
    pulls = _pull(candidate, looks), -_pull(baseline, looks)
    worse = min if is_higher_better else max
    return _watched(found, looks, sum(worse(pull, 0) for pull in pulls))


def watched_level(level: Statistic, *, windows: float) -> Statistic:
    """One sample's mean or quantile, likewise."""
    if level.term is None:
        return level
    return _watched(level, Looks(_variance(level.term) ** 0.5, level.units, windows))


def _pull(side: Statistic, looks: Looks) -> float:
    """How far the centre of Wilson's interval lies from a bounded mean. Zero for others."""
    if not math.isfinite(middle := sum(side.limits) / 2):
        return 0.0
    unseen = looks.boundary(TAIL) ** 2
    return (middle - side.estimate) * unseen / (side.units + unseen)


def _watched(statistic: Statistic, looks: Looks, shift: float = 0.0) -> Statistic:
    reach, (floor, ceiling) = looks.error * looks.boundary(TAIL), statistic.limits
    low, high = (
        statistic.estimate - reach + min(shift, 0),
        statistic.estimate + reach + max(shift, 0),
    )
    ends = max(low, floor), min(high, ceiling)
    return replace(statistic, method="confidence sequence", exact_ends=ends, looks=looks)


def _variance(term: Term) -> float:
    """Of a mean over units and its two pseudo-units. Of a quantile, by its draws' longer tail."""
    if isinstance(term, MeanTerm):
        units = term.units
        residuals, total = units.sums - units.mean * units.sizes, float(units.sizes.sum())
        unseen = sum((total / len(units) * (end - units.mean)) ** 2 for end in term.extremes)
        return (float(np.square(residuals).sum()) + unseen) / total**2
    low, middle, high = np.quantile(term.draw(Stream(0, DRAWS)), [TAIL, 0.5, 1 - TAIL])
    return float(max(middle - low, high - middle) / Z) ** 2
