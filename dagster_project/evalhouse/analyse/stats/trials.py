"""Unbiased estimates, for each task, of how k of its trials would go."""

import numpy as np
from numpy.typing import ArrayLike

from evalhouse.core.arrays import Floats


def pass_all(passes: ArrayLike, trials: ArrayLike, k: int) -> Floats:
    """pass^k = C(passes, k) / C(trials, k). NaN for a task with fewer than k trials."""
    passed, tried = np.asarray(passes, dtype=np.float64), np.asarray(trials, dtype=np.float64)
    tried = np.where(tried >= k, tried, np.nan)
    chance = np.ones_like(tried)
    for drawn in range(k):
        chance = chance * np.maximum(passed - drawn, 0) / (tried - drawn)
    return chance


def pass_any(passes: ArrayLike, trials: ArrayLike, k: int) -> Floats:
    """pass@k: one minus the chance that all k fail. NaN for a task with fewer than k trials."""
    return 1 - pass_all(np.subtract(trials, passes), trials, k)
