"""How far some days lie from a slice's own past, and how much of that chance explains."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from evalhouse.analyse.incidents.slices import Scale
from evalhouse.analyse.incidents.sums import Moments, moments, ratio
from evalhouse.core.arrays import Floats, Ints, Mask

# A month shows too few of the odd days that a year has, so their variance counts twice.
_DAY_VARIANCE_FACTOR = 2
_LEAST_EFFECT = 0.1
_TINY = 1e-18


class Past(NamedTuple):
    """The reference days of each slice: its `Moments`, and how its days differ."""

    runs: Floats
    mean: Floats
    variance: Floats
    spread: Floats
    days: Floats
    day_variance: Floats
    day_weight: Floats

    def of(self, slices: Ints | int) -> "Past":
        return Past(*(each[slices] for each in self))


def past_of(daily: Floats) -> Past:
    """From sums by field, day and slice. The days' variance is DerSimonian and Laird's (1986)."""
    whole, runs = moments(daily.sum(axis=1)), daily[0]
    days, weight = (runs > 0).sum(axis=0), day_weight(runs)
    scatter = (runs * (ratio(daily[1], runs) - whole.mean) ** 2).sum(axis=0)
    excess = np.maximum(scatter - (days - 1) * whole.spread, 0)
    between = _DAY_VARIANCE_FACTOR * ratio(excess, whole.runs * (1 - weight))
    return Past(*whole, days, between, weight)


def with_shared_days(past: Past, scale: Scale) -> Past:
    """No slice's days are taken to differ less than those of all runs, which come first.

    An odd day reaches every slice, but a small slice's own runs are too few to show it.
    """
    shared = np.full_like(past.day_variance, past.day_variance[0])
    if scale == "rate":  # a rate near 0 or 1 has less room to move
        shared *= np.minimum(ratio(past.variance, past.variance[0]), 1) ** 2
    return past._replace(day_variance=np.maximum(past.day_variance, shared))


def day_weight(runs: Floats) -> Floats:
    """How much of one day's variance the mean of these days keeps, from runs by day and slice."""
    return ratio((runs**2).sum(axis=0), runs.sum(axis=0) ** 2)


def change_variance(past: Past, now: Moments, weight: Floats, scale: Scale) -> Floats:
    """The variance of the difference in means, if nothing has changed."""
    before, after = past.spread, np.maximum(past.spread, now.spread)
    if scale == "rate":
        usual, own = (np.maximum(ratio(each.spread, each.variance), 1) for each in (past, now))
        pooled = _pooled(past, now)
        before, after = (pooled * (1 - pooled) * each for each in (usual, np.maximum(usual, own)))
    days = past.day_variance * (weight + past.day_weight)
    return np.maximum(ratio(before, past.runs) + ratio(after, now.runs) + days, _TINY)


def t_score(past: Past, now: Moments, weight: Floats, scale: Scale) -> Floats:
    """The change in standard errors. For a rate, the signed root of its quasi-binomial deviance."""
    change, variance = now.mean - past.mean, change_variance(past, now, weight, scale)
    if scale != "rate":
        return change / np.sqrt(variance)
    pooled = _pooled(past, now)
    deviance = 2 * sum(
        xlogy(each.runs * share, ratio(share, expected))
        for each in (past, now)
        for share, expected in ((each.mean, pooled), (1 - each.mean, 1 - pooled))
    )
    binomial = pooled * (1 - pooled) * ratio(past.runs + now.runs, past.runs * now.runs)
    score: Floats = np.sign(change) * np.sqrt(np.maximum(deviance, 0) * binomial / variance)
    return score


def matters(past: Past, now: Moments, scale: Scale) -> Mask:
    """Whether the change reaches 0.1 of Cohen's h, 10%, or 0.1 standard deviations."""
    if scale == "rate":
        return (
            2 * abs(np.arcsin(np.sqrt(now.mean)) - np.arcsin(np.sqrt(past.mean))) >= _LEAST_EFFECT
        )
    least = np.log1p(_LEAST_EFFECT) if scale == "log" else _LEAST_EFFECT * np.sqrt(past.variance)
    return abs(now.mean - past.mean) >= np.maximum(least, 1e-9 * abs(past.mean))


def _pooled(past: Past, now: Moments) -> Floats:
    return ratio(past.runs * past.mean + now.runs * now.mean, past.runs + now.runs)
