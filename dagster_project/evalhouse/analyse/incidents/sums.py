"""Reduces runs to sums, from which a mean and its variance follow for any set of days.

Turns of one conversation are not independent, so the sums also hold each conversation's totals.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalhouse.analyse.incidents.slices import Slice
from evalhouse.analyse.pairing.selection import ALL
from evalhouse.core.arrays import Floats, Ints

FIELDS = ("runs", "total", "squares", "size_squares", "size_totals", "total_squares")
"""The first axis of an array of sums. The last three add up products over conversations."""
MOST_PAIRED = 48
"""Only the largest slices are also summed two at a time."""


@dataclass(frozen=True)
class Summary:
    """`sums` is by field, slice and metric. `pair_sums` has only the first two fields, by pair."""

    slices: list[Slice]
    sums: Floats
    pairs: list[tuple[Slice, Slice]]
    pair_sums: Floats


class Moments(NamedTuple):
    """`spread` over `runs` is the variance of the mean. Without runs, all are 0."""

    runs: Floats
    mean: Floats
    variance: Floats
    spread: Floats


def summarise(values: Floats, conversations: Ints, members: Mapping[Slice, Ints]) -> Summary:
    """The sums of all runs, which come first, and of each slice.

    Args:
        values: By run and metric, NaN where a run was not measured.
        conversations: Each run's. A conversation's runs stand together.
        members: Each slice's runs, in ascending order.
    """
    counted = _counted(values)
    paired = sorted(sorted(members, key=lambda each: (-len(members[each]), each))[:MOST_PAIRED])
    is_member = np.zeros((len(values), len(paired)), dtype=bool)
    for column, each in enumerate(paired):
        is_member[members[each], column] = True
    sums, pairs, pair_sums = [_sums(counted, conversations)], [], [counted[:0]]
    for each, runs in members.items():
        own = counted[runs]
        sums.append(_sums(own, conversations[runs]))
        if each in paired:
            start = paired.index(each) + 1
            shared = is_member[runs, start:]
            met = np.flatnonzero(shared.any(axis=0))
            pairs += [(each, paired[start + other]) for other in met]
            pair_sums.append(shared[:, met].T.astype(float) @ own)
    halves = np.stack(np.hsplit(np.vstack(pair_sums), 2))
    return Summary([ALL, *members], np.stack(sums, axis=1), pairs, halves)


def slice_sums(values: Floats, conversations: Ints, members: Iterable[Ints]) -> Floats:
    """The `sums` of `summarise` alone."""
    counted = _counted(values)
    own = (_sums(counted[runs], conversations[runs]) for runs in members)
    return np.stack([_sums(counted, conversations), *own], axis=1)


def moments(sums: Floats) -> Moments:
    runs, total, squares, size_squares, size_totals, total_squares = sums
    mean = ratio(total, runs)
    residuals = total_squares - 2 * mean * size_totals + mean**2 * size_squares
    variance = np.maximum(ratio(squares, runs) - mean**2, 0)
    return Moments(runs, mean, variance, np.maximum(ratio(residuals, runs), variance))


def ratio(above: Floats, below: Floats) -> Floats:
    """The quotient, and 0 where there is nothing to divide by."""
    return above / np.where(below > 0, below, np.inf)


def _counted(values: Floats) -> Floats:
    """Each run's 1 for each metric that it has, and then its values."""
    is_measured = ~np.isnan(values)
    return np.hstack([is_measured, np.where(is_measured, values, 0)])


def _sums(counted: Floats, conversations: Ints) -> Floats:
    starts = np.flatnonzero(np.diff(conversations, prepend=-1))
    size, total = np.hsplit(np.add.reduceat(counted, starts), 2)
    values = counted[:, size.shape[1] :]
    products = ((values, values), (size, size), (size, total), (total, total))
    return np.stack([size.sum(0), total.sum(0), *(np.einsum("ij,ij->j", *p) for p in products)])
