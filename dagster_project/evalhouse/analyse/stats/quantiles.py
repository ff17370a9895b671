"""Medians and other quantiles, of one sample or as a paired difference.

Resampling values cannot move an extreme quantile past the few that were seen. So the draws are of
the share of values that lies below the quantile, and are then read off the sorted sample.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from evalhouse.analyse.stats.intervals import TAIL, Statistic, Z
from evalhouse.analyse.stats.weights import Stream, gamma
from evalhouse.core.arrays import Floats, Ints, as_pairs, as_values
from evalhouse.core.numbering import group_codes

_PRIOR = 0.5
_FEWEST_PAIRS = 6
_REACH = 7  # Standard deviations. One draw in a hundred billion goes further.


@dataclass(frozen=True, eq=False)
class QuantileTerm:
    ordered: Floats
    """The sorted values from the rank `first` on, as far as a draw can reach."""
    counts: list[float]
    """Values above the quantile, and at or below it."""
    size: int
    first: int = 0

    def draw(self, stream: Stream) -> Floats:
        above, below = _weights(self.counts, stream)
        ranks = _ranks(self.size, below / (above + below)) - self.first
        return _interpolate(self.ordered, np.clip(ranks, 0, len(self.ordered) - 1))

    def trimmed(self) -> "QuantileTerm":
        """The same term, without the values that lie too far from the quantile to be drawn."""
        above, below = (count + _PRIOR for count in self.counts)
        total = above + below
        share = below / total
        reach = _REACH * math.sqrt(share * (1 - share) / total) + _REACH**2 / total
        first = max(self.first, math.floor((share - reach) * self.size))
        last = math.ceil((share + reach) * self.size)
        kept = self.ordered[first - self.first : last - self.first + 1]
        return QuantileTerm(kept.copy(), self.counts, self.size, first)


@dataclass(frozen=True, eq=False)
class _PairedQuantileTerm:
    baseline: Floats
    candidate: Floats
    counts: list[float]
    """Tasks at or below the quantile on neither side, the baseline, the candidate, and both."""

    def draw(self, stream: Stream) -> Floats:
        neither, baseline, candidate, both = _weights(self.counts, stream)
        total = neither + baseline + candidate + both
        after = _read_off(self.candidate, (candidate + both) / total)
        return after - _read_off(self.baseline, (baseline + both) / total)


def sample_quantile(values: ArrayLike, q: float, *, clusters: ArrayLike | None = None) -> Statistic:
    """No interval while the quantile may well lie outside the sample: below 72 units for p95."""
    sample = as_values(values)
    ordered = np.sort(sample)
    below = math.ceil(round(q * len(sample), 9))
    units, effect = _design_effect([np.sign(sample - ordered[below - 1])], clusters)
    outside = _chance_outside(q, min(units, len(sample) / effect))
    term = QuantileTerm(ordered, [(len(sample) - below) / effect, below / effect], len(sample))
    return Statistic(
        quantile(ordered, q),
        "quantile bootstrap",
        units,
        term if outside <= TAIL else None,
        least_p=outside,
    )


def paired_quantile(
    baseline: ArrayLike, candidate: ArrayLike, q: float, *, clusters: ArrayLike | None = None
) -> Statistic:
    """The candidate's quantile minus the baseline's, from one value a task and side.

    No interval below 6 tasks, or below 20 for p95.
    """
    before, after = as_pairs(baseline, candidate)
    below = math.ceil(round(q * len(before), 9))
    ordered = np.sort(before), np.sort(after)
    sides = np.sign(before - ordered[0][below - 1]), np.sign(after - ordered[1][below - 1])
    units, effect = _design_effect([*sides, sides[1] - sides[0]], clusters)
    marks = _lowest(before, after, below) + 2 * _lowest(after, before, below)
    term = _PairedQuantileTerm(*ordered, (np.bincount(marks, minlength=4) / effect).tolist())
    fewest = max(_FEWEST_PAIRS, round(1 / min(q, 1 - q)))
    size = min(units, len(before) / effect)
    return Statistic(
        quantile(term.candidate, q) - quantile(term.baseline, q),
        "paired quantile bootstrap",
        units,
        term if size >= fewest else None,
        least_p=_chance_outside(q, size),
        signs=_signs(after - before, clusters),
    )


def quantile(ordered: Floats, q: float) -> float:
    """The usual linear quantile of sorted values, as SQL's percentile_cont gives it."""
    return float(_interpolate(ordered, np.array([q * (len(ordered) - 1)]))[0])


def _chance_outside(q: float, size: float) -> float:
    """That the true quantile lies beyond the sample, where no draw can go."""
    return math.pow(max(q, 1 - q), size)


def _signs(deltas: Floats, clusters: ArrayLike | None) -> tuple[int, int]:
    """How many independent tasks moved each way, the smaller count first."""
    _, effect = _design_effect([np.sign(deltas)], clusters)
    fewer, more = sorted(int(np.count_nonzero(side) / effect) for side in (deltas > 0, deltas < 0))
    return fewer, more


def _lowest(values: Floats, tie_break: Floats, count: int) -> Ints:
    last = np.partition(values, count - 1)[count - 1]
    marks: Ints = (values < last).astype(np.intp)
    ties = np.flatnonzero(values == last)
    marks[ties[np.argsort(tie_break[ties], kind="stable")[: count - marks.sum()]]] = 1
    return marks


def _design_effect(sides: list[Floats], clusters: ArrayLike | None) -> tuple[int, float]:
    """The number of units, and how many values count as one independent value (Kish, 1965).

    `sides` say on which side of the quantile each value lies. The largest effect counts.
    """
    columns = np.array(sides)
    total = columns.shape[1]
    if clusters is None:
        return total, 1.0
    codes = group_codes(clusters)
    sizes = np.bincount(codes)
    if len(sizes) in (1, total):
        return len(sizes), total / len(sizes)
    effect = 1.0
    for column in columns:
        mean = column.mean()
        if independent := np.square(column).sum() - total * mean**2:
            residuals = np.sort(np.bincount(codes, weights=column) - mean * sizes)
            clustered = np.square(residuals).sum() * len(sizes) / (len(sizes) - 1)
            effect = max(effect, float(clustered / independent))
    # The effect is itself an estimate, so widen as Student's t does, to first order.
    return len(sizes), effect * (1 + (Z**2 + 1) / (4 * (len(sizes) - 1))) ** 2


def _weights(counts: list[float], stream: Stream) -> list[Floats]:
    return [gamma(stream, slot, count + _PRIOR) for slot, count in enumerate(counts)]


def _read_off(ordered: Floats, shares: Floats) -> Floats:
    return _interpolate(ordered, _ranks(len(ordered), shares))


def _ranks(size: int, shares: Floats) -> Floats:
    return np.clip(shares * size - 0.5, 0, size - 1)


def _interpolate(ordered: Floats, positions: Floats) -> Floats:
    index = positions.astype(np.intp)
    lower, upper = ordered[index], ordered.take(index + 1, mode="clip")
    return lower + (positions - index) * (upper - lower)
