"""Seeded random weights, shared by all cells so that no cell depends on another."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from threadpoolctl import ThreadpoolController

from evalhouse.core.arrays import Floats, Ints

BUCKETS = 256
PSEUDO_UNITS = 2

# A weight takes 21 bits, a term 22 and a sum of 258 products 9 more. That fits a double, so the
# matrix product is exact, whatever the batch, the BLAS or its threads.
_WEIGHT_STEP = 2.0**-16
_TERM_BITS = 22

# A short row meets only the top of the matrix, which is the same at every height.
_HEIGHTS = (32, 128, BUCKETS + PSEUDO_UNITS)

_MATRIX, _GAMMA, _NORMAL, _DEAL = range(4)


@dataclass(frozen=True)
class Stream:
    """Names a set of draws. Streams that differ in `block` or `side` are independent."""

    seed: int
    draws: int
    block: int = 0
    side: int = 0

    def generator(self, *purpose: int) -> np.random.Generator:
        key = (self.block, self.side, *purpose)
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))


def weighted_sums(rows: list[Floats], stream: Stream) -> list[Floats]:
    """For each row, the draws of the sum of its terms under independent Exp(1) weights."""
    by_height: dict[int, dict[bytes, Floats]] = defaultdict(dict)
    for row in rows:
        by_height[_HEIGHTS[bisect_left(_HEIGHTS, len(row))]][row.tobytes()] = row
    sums: dict[bytes, Floats] = {}
    for height, distinct in by_height.items():
        terms = _rounded(list(distinct.values()))
        weights = _exponentials(stream, height)[: terms.shape[1]]
        with _thread_pools().limit(limits=1, user_api="blas"):
            sums.update(zip(distinct, terms @ weights, strict=True))
    return [sums[row.tobytes()] for row in rows]


@cache
def _thread_pools() -> ThreadpoolController:
    """The products are small. More threads would mostly spin between them, at twice the CPU."""
    return ThreadpoolController()


def _rounded(rows: list[Floats]) -> Floats:
    terms = np.zeros((len(rows), max(map(len, rows))))
    for padded, row in zip(terms, rows, strict=True):
        padded[: len(row)] = row
    _, exponents = np.frexp(np.abs(terms).max(axis=1, keepdims=True))
    terms = np.rint(np.ldexp(terms, _TERM_BITS - exponents))
    rounded: Floats = np.ldexp(terms, exponents - _TERM_BITS)
    return rounded


@lru_cache(maxsize=2 * len(_HEIGHTS))
def _exponentials(stream: Stream, height: int) -> Floats:
    matrix = stream.generator(_MATRIX).standard_exponential((height, stream.draws))
    matrix /= _WEIGHT_STEP
    np.ceil(matrix, out=matrix)
    matrix *= _WEIGHT_STEP
    return matrix


@lru_cache(maxsize=512)
def gamma(stream: Stream, slot: int, count: float) -> Floats:
    """Draws of the total Exp(1) weight of `count` units. Slots are independent."""
    return stream.generator(_GAMMA, slot).standard_gamma(count, stream.draws)


def normal(stream: Stream) -> Floats:
    return stream.generator(_NORMAL).standard_normal(stream.draws)


@lru_cache(maxsize=16)
def deal(seed: int, units: int) -> Ints:
    """A bucket for each unit, at random, with the buckets as even as can be."""
    return Stream(seed, draws=0).generator(_DEAL).permutation(units) % BUCKETS
