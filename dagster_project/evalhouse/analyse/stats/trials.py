"""What a task's repeated trials say: how k of them would go, and whether it has got worse."""

import numpy as np
from numpy.typing import ArrayLike

from evalhouse.core.arrays import Floats


def pass_all(passes: ArrayLike, trials: ArrayLike, k: int) -> Floats:
    """pass^k, without bias: C(passes, k) / C(trials, k). NaN for a task with under k trials."""
    passed, tried = np.asarray(passes, dtype=np.float64), np.asarray(trials, dtype=np.float64)
    tried = np.where(tried >= k, tried, np.nan)
    chance = np.ones_like(tried)
    for drawn in range(k):
        chance = chance * np.maximum(passed - drawn, 0) / (tried - drawn)
    return chance


def pass_any(passes: ArrayLike, trials: ArrayLike, k: int) -> Floats:
    """pass@k: one minus the chance that all k fail. NaN for a task with fewer than k trials."""
    return 1 - pass_all(np.subtract(trials, passes), trials, k)


def fisher_p(seen: int, *, drawn: int, good: int, bad: int) -> float:
    """The chance of at most `seen` good trials among `drawn`, taken at random from all.

    This is the hypergeometric tail. `scipy.stats` has it by name, but takes a second to import.
    """
    from scipy.special import gammaln, softmax

    k = np.arange(drawn + 1)
    cells = np.array([k, good - k, drawn - k, bad - drawn + k])
    # A two-by-two table's chance is in inverse proportion to the factorials of its cells.
    return float(softmax(-gammaln(cells + 1).sum(axis=0))[: seen + 1].sum())
