"""The Bayesian bootstrap of a mean (Rubin, 1981), with one pseudo-unit at each bound.

The pseudo-units stand for outcomes that a small sample has not met yet. Without them, twenty
unchanged tasks would prove that nothing can change.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from evalhouse.analyse.stats import weights
from evalhouse.analyse.stats.weights import BUCKETS, Stream
from evalhouse.core.arrays import Bounds, Floats, Ints, Mask
from evalhouse.core.numbering import group_totals

MOST_KINDS = 32
_LEAST_REPEATS = 8  # With fewer units of a kind, listing them all is quicker than merging kinds.


class Term(Protocol):
    """Anything whose uncertainty can be drawn."""

    def draw(self, stream: Stream) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Units:
    """Independent units in a fixed order: the sum of each one's values, and how many it has."""

    sums: Floats
    sizes: Floats
    counts: Ints | None = None
    """Set where many units are of few kinds. Each entry then stands for this many equal units."""

    @classmethod
    def of(cls, values: Floats, clusters: ArrayLike | None) -> "Units":
        if clusters is None:
            return cls(np.sort(values), np.ones(len(values)))
        return cls.ordered(*group_totals(values, clusters))

    @classmethod
    def ordered(cls, sums: Floats, sizes: Floats) -> "Units":
        if (sizes == sizes[0]).all():
            return cls(np.sort(sums), sizes)
        order = np.lexsort((sums, sizes))
        return cls(sums[order], sizes[order])

    @classmethod
    def of_kinds(cls, sums: Floats, sizes: Floats, counts: Ints) -> "Units":
        """The units that `kinds` gave, for one sample or for several that share no unit.

        Only whole numbers are left counted, since they add up to the same bits in any order.
        """
        total = int(counts.sum())
        if total > max(BUCKETS, _LEAST_REPEATS * len(counts)) and (sums == np.rint(sums)).all():
            kinds, places = np.unique(sizes + 1j * sums, return_inverse=True)
            if len(kinds) <= MOST_KINDS:
                return cls(kinds.imag, kinds.real, np.bincount(places, counts).astype(np.intp))
        return cls.ordered(np.repeat(sums, counts), np.repeat(sizes, counts))

    def kinds(self) -> tuple[Floats, Floats, Ints]:
        """The sum and the size of each kind of unit, and how many are of that kind."""
        sums, sizes = self.sums, self.sizes
        if self.counts is not None:
            return sums, sizes, self.counts
        starts = np.concatenate(([0], np.flatnonzero(self._is_new_kind) + 1))
        return sums[starts], sizes[starts], np.diff(starts, append=len(sums))

    def has_few_kinds(self) -> bool:
        return bool(np.count_nonzero(self._is_new_kind) < MOST_KINDS)

    @cached_property
    def _is_new_kind(self) -> Mask:
        is_new: Mask = (self.sums[1:] != self.sums[:-1]) | (self.sizes[1:] != self.sizes[:-1])
        return is_new

    def __len__(self) -> int:
        return len(self.sums) if self.counts is None else int(self.counts.sum())

    @cached_property
    def total(self) -> float:
        return float(self.sums.sum() if self.counts is None else self.sums @ self.counts)

    @cached_property
    def size(self) -> float:
        """How many values all the units have."""
        return float(self.sizes.sum() if self.counts is None else self.sizes @ self.counts)

    @property
    def mean(self) -> float:
        return self.total / self.size


@dataclass(frozen=True, eq=False)
class MeanTerm:
    """A mean over units, and the two values at which its pseudo-units sit."""

    units: Units
    extremes: Bounds

    def draw(self, stream: Stream) -> Floats:
        return draw_all([self], stream)[0]

    def pooled(self, seed: int) -> "PooledMean":
        """A small term that gives the same draws, in streams of this seed."""
        sums, sizes, mean = self.units.sums, self.units.sizes, self.units.mean
        pseudo_size = self.units.size / len(self.units)
        counts = None
        if len(self.units) > BUCKETS and self.units.has_few_kinds():
            sums, sizes, each = self.units.kinds()
            counts = [1, 1, *each.tolist()]
        residuals = sums - mean * sizes
        if len(sums) > BUCKETS:
            residuals, sizes = _bucket(residuals, sizes, seed)
        pseudo_residuals = [pseudo_size * (extreme - mean) for extreme in self.extremes]
        return PooledMean(
            mean,
            np.concatenate((pseudo_residuals, residuals)),
            np.concatenate(([pseudo_size, pseudo_size], sizes)),
            counts,
        )


@dataclass(frozen=True, eq=False)
class PooledMean:
    """At most 258 rows that stand for all units. `counts` says how many units share a row."""

    mean: float
    residuals: Floats
    sizes: Floats
    counts: Sequence[float] | None

    @property
    def key(self) -> Hashable:
        return self.mean, self.residuals.tobytes(), self.sizes.tobytes(), *(self.counts or ())

    def draw(self, stream: Stream) -> Floats:
        return draw_all([self], stream)[0]


def draw_all(terms: Sequence[Term], stream: Stream) -> list[Floats]:
    """Each term's draws. The means among them share one matrix product."""
    pooled = [term.pooled(stream.seed) if isinstance(term, MeanTerm) else term for term in terms]
    means = {index: term for index, term in enumerate(pooled) if isinstance(term, PooledMean)}
    drawn = {i: _draw_kinds(cell, cell.counts, stream) for i, cell in means.items() if cell.counts}
    if batch := {index: cell for index, cell in means.items() if not cell.counts}:
        rows = [row for cell in batch.values() for row in (cell.residuals, cell.sizes)]
        sums = iter(weights.weighted_sums(rows, stream))
        for (index, cell), residual, size in zip(batch.items(), sums, sums, strict=True):
            drawn[index] = residual / size
            drawn[index] += cell.mean
    return [drawn[i] if i in drawn else term.draw(stream) for i, term in enumerate(terms)]


def _bucket(residuals: Floats, sizes: Floats, seed: int) -> tuple[Floats, Floats]:
    """Pools units at random, rescaled so that the variance of their sum stays what it was."""
    buckets = weights.deal(seed, len(sizes))
    pooled = np.bincount(buckets, weights=residuals).astype(np.float64)
    if pooled_squares := np.square(pooled).sum():
        pooled *= np.sqrt(np.square(residuals).sum() / pooled_squares)
    return pooled, np.bincount(buckets, weights=sizes).astype(np.float64)


def _draw_kinds(cell: PooledMean, counts: Sequence[float], stream: Stream) -> Floats:
    """Equal units need only their total weight, which is Gamma(count)."""
    residual, size = np.zeros(stream.draws), np.zeros(stream.draws)
    for slot, count in enumerate(counts):
        weight = weights.gamma(stream, slot, count)
        residual += weight * cell.residuals[slot]
        size += weight * cell.sizes[slot]
    return cell.mean + residual / size
