"""The mean of one sample."""

import math

from numpy.typing import ArrayLike

from evalhouse.analyse.stats.intervals import Statistic, Z
from evalhouse.analyse.stats.resampling import MeanTerm, Units
from evalhouse.core.arrays import Bounds, as_values, is_pass_fail


def sample_mean(
    values: ArrayLike, *, bounds: Bounds | None, clusters: ArrayLike | None = None
) -> Statistic:
    """The mean over all values, with whole clusters resampled.

    Independent pass/fail values get Wilson's interval. One unit of an unbounded metric gets none.
    """
    sample = as_values(values)
    extent = float(sample.min()), float(sample.max())
    return mean_of_units(Units.of(sample, clusters), extent, bounds=bounds)


def mean_of_units(units: Units, extent: Bounds, *, bounds: Bounds | None) -> Statistic:
    """`sample_mean`, from the units and from the lowest and the highest of their values."""
    mean, (lowest, highest) = units.mean, extent
    if bounds is None:
        reach = max(highest - mean, mean - lowest) if lowest < highest else abs(mean) or 1.0
        term = MeanTerm(units, (mean - reach, mean + reach)) if len(units) > 1 else None
        return Statistic(mean, "bootstrap", len(units), term)
    term = MeanTerm(units, bounds)
    if tuple(bounds) == (0, 1) and len(units) == units.size and is_pass_fail(units.sums):
        ends = wilson(int(units.total), len(units))
        return Statistic(mean, "Wilson", len(units), term, limits=bounds, exact_ends=ends)
    return Statistic(mean, "bootstrap", len(units), term, limits=bounds)


def wilson(passes: int, trials: int) -> Bounds:
    """The ends of Wilson's (1927) score interval for a rate."""
    centre = (passes + Z**2 / 2) / (trials + Z**2)
    half = Z * math.sqrt(passes * (trials - passes) / trials + Z**2 / 4) / (trials + Z**2)
    return centre - half if passes else 0.0, centre + half if passes < trials else 1.0
