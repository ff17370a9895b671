"""What a task's repeated trials say: how k of them would go, and whether it has got worse."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from evalhouse.analyse.stats.intervals import TAIL
from evalhouse.core.arrays import Floats, Ints, Mask

_NORMAL_FROM_VARIANCE = 100
_STEADY_WEIGHT = 3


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


def later_trials_p(merits: Floats, is_later: Mask, *, tasks: Ints, units: Ints) -> float:
    """The one-sided p that the later trials are no worse than the earlier ones of the same tasks.

    A trial is bad if it is below its task's mean. Each task's count of bad later trials is
    hypergeometric, and their weighted sum gives an exact Mantel-Haenszel test. Where the tasks of a
    unit move together, the evidence is divided by their design effect.
    """
    trials, later = np.bincount(tasks), np.bincount(tasks, is_later)
    sizes = np.maximum(trials, 1)
    means = (np.bincount(tasks, merits) / sizes)[tasks]
    is_bad = merits < means - 1e-12 * np.abs(means)
    bad, seen = np.bincount(tasks, is_bad), np.bincount(tasks, is_bad & is_later)
    # A task that is hardly ever bad says more than a flaky one.
    weights = np.where(bad <= later, _STEADY_WEIGHT, 1)
    excess = weights * (seen - later * bad / sizes)
    variances = later * (trials - later) * bad * (trials - bad) / sizes**2 / (sizes - 1).clip(1)
    if excess.sum() <= 1e-9:
        return 1.0
    if variances.sum() > _NORMAL_FROM_VARIANCE:
        spread = math.sqrt(2 * (weights**2 * variances).sum())
        p = math.erfc((excess.sum() - _STEADY_WEIGHT / 2) / spread) / 2
    else:
        varies, chances = variances > 0, np.ones(1)
        for counts in np.array([trials, later, bad, weights], int).T[varies].tolist():
            chances = np.convolve(chances, _weighted_chances(*counts))
        p = chances[int((weights * seen)[varies].sum()) :].sum()
    unit_of = np.zeros(len(trials), dtype=np.intp)
    unit_of[tasks] = units
    design_effect = (np.bincount(unit_of, excess) ** 2).sum() / (excess**2).sum()
    return float(p ** (1 / max(1, design_effect)))


@lru_cache(maxsize=4096)
def _weighted_chances(trials: int, drawn: int, bad: int, weight: int) -> Floats:
    """The chance of each value of `weight` times the bad trials among `drawn` random ones."""
    most, ways = min(drawn, bad), math.comb(trials, drawn)
    chances = np.zeros(most * weight + 1)
    chances[::weight] = [
        math.comb(bad, k) * math.comb(trials - bad, drawn - k) / ways for k in range(most + 1)
    ]
    return chances


@lru_cache(maxsize=4096)
def is_beyond_noise(passes: int, trials: int, later_passes: int, later_trials: int) -> bool:
    """Whether a task's later trials pass less often than its own noise explains.

    A task that went from always to never has shown no noise. For any other, Fisher's test decides.
    """
    if passes == trials and not later_passes:
        return True
    chances = _weighted_chances(trials + later_trials, later_trials, passes + later_passes, 1)
    return bool(chances[: later_passes + 1].sum() <= TAIL)
