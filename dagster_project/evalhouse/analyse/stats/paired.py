"""The mean difference between two versions on the same tasks: candidate minus baseline."""

import numpy as np
from numpy.typing import ArrayLike

from evalhouse.analyse.stats.intervals import UNBOUNDED, Statistic
from evalhouse.analyse.stats.resampling import MeanTerm, Units
from evalhouse.core.arrays import Bounds, Floats, as_pairs, stable_mean

# Thirds that cancel leave a few bits behind, which would print as -0.
_ROUNDING = 1e-14


def paired_mean(
    baseline: ArrayLike,
    candidate: ArrayLike,
    *,
    bounds: Bounds | None,
    clusters: ArrayLike | None = None,
) -> Statistic:
    """The mean difference, from one value a task and side, with trials already averaged.

    The independent unit is the task, or its cluster if given. `bounds` are the lowest and highest
    value that the metric can take, if it has them.
    """
    before, after = as_pairs(baseline, candidate)
    deltas = after - before
    reach = largest_change(before, after, bounds=bounds)
    units = Units.of(deltas, clusters)
    estimate = units.mean if abs(units.mean) > _ROUNDING * reach else 0.0
    return Statistic(
        estimate,
        "paired bootstrap",
        len(units),
        MeanTerm(units, (-reach, reach)),
        limits=(-reach, reach) if bounds else UNBOUNDED,
        # The two pseudo-units pull the draws towards zero by this much.
        shift=2 * estimate / (len(units) + 2),
        flips=_flips(deltas, reach) if bounds and len(units) == len(deltas) else None,
    )


def largest_change(baseline: Floats, candidate: Floats, *, bounds: Bounds | None) -> float:
    """How far one task could move: the metric's range, or a stand-in taken from the data."""
    if bounds:
        return float(bounds[1] - bounds[0])
    return max(float(np.abs(candidate - baseline).max()), stable_mean(np.abs(baseline))) or 1.0


def _flips(deltas: Floats, reach: float) -> tuple[int, int] | None:
    up, down = int(np.count_nonzero(deltas == reach)), int(np.count_nonzero(deltas == -reach))
    return (up, down) if up + down == np.count_nonzero(deltas != 0) else None
