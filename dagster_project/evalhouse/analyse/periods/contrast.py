"""The difference between the means of two sets of runs, with conversations as the units."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from evalhouse.analyse.incidents.sums import moments, ratio
from evalhouse.core.arrays import Floats

_LEAST_CONVERSATIONS = 5
_TAIL = 0.025


class Contrast(NamedTuple):
    """After less before, with its 95% interval and its size in standard errors. NaN is unknown."""

    before: Floats
    after: Floats
    low: Floats
    high: Floats
    score: Floats


def contrast(before: Floats, after: Floats, *, is_rate: bool) -> Contrast:
    """From each side's sums, by field first.

    A rate gets Newcombe's (1998) interval on the number of independent runs that its conversations
    are worth, and a mean gets Student's t on the smaller side's conversations.
    """
    sums = np.stack([before, after], axis=1)
    runs, mean, variance, spread = moments(sums)
    conversations = ratio(runs**2, sums[3])
    delta, fewest = mean[1] - mean[0], conversations.min(axis=0)
    if is_rate:
        worth = np.where(variance > 0, runs * ratio(variance, spread), conversations)
        low, high = _wilson(mean, worth)
        down = np.hypot(mean[1] - low[1], high[0] - mean[0])
        up = np.hypot(high[1] - mean[1], mean[0] - low[0])
        pooled = ratio((worth * mean).sum(axis=0), worth.sum(axis=0))
        error = np.sqrt(pooled * (1 - pooled) * ratio(np.ones_like(worth), worth).sum(axis=0))
    else:
        unbiased = ratio(conversations, conversations - 1)
        error = np.sqrt((ratio(spread, runs) * unbiased).sum(axis=0))
        error = np.maximum(error, 1e-9 * abs(mean).max(axis=0))  # what rounding can make
        down = up = stdtrit(np.maximum(fewest - 1, 1), 1 - _TAIL) * error
    levels = np.where(runs > 0, mean, np.nan)
    ends = [delta - down, delta + up, ratio(delta, error)]
    return Contrast(*levels, *np.where(fewest >= _LEAST_CONVERSATIONS, ends, np.nan))


def clear_score(tests: int) -> float:
    """The standard errors that chance gives any of so many tests in 1 comparison of 20."""
    return float(-ndtri(_TAIL / max(tests, 1)))


def known(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def _wilson(rate: Floats, size: Floats) -> tuple[Floats, Floats]:
    square = ndtri(_TAIL) ** 2
    middle = (size * rate + square / 2) / (size + square)
    reach = np.sqrt(square * (size * rate * (1 - rate) + square / 4)) / (size + square)
    return middle - reach, middle + reach
