"""Finds when two versions ran side by side, one UTC day at a time."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evalhouse.analyse.periods.period import DAY, Period, Span
from evalhouse.core.arrays import Floats, Ints

# A version that is not running still leaves stray runs, at up to this share of its usual rate.
_STRAY_RATE = 0.02
# The log likelihood ratio from which it is no chance that one version ran alone for a while.
_CLEARLY_ALONE = 10
_MOST_SHARE = 0.99
# A day counts if its ratio of the versions' runs is within this factor of the usual one.
_LIKE_SPLIT = 4


class _Day(NamedTuple):
    """The part of a day in which both ran, and each one's runs in it."""

    span: Span
    first: int
    second: int
    leader: int | None = None
    """Which version came first, if they ran one after the other."""


def overlap(first: Floats, second: Floats) -> Period | None:
    """When both ran, with much the same split of traffic, given each one's ordered times.

    A day with another split is left out: whatever happened on it would weigh on one side alone.
    """
    days = list(_shared_days(first, second))
    # One after the other on one day is a switch. Day after day, it is a schedule.
    turns = Counter(day.leader for day in days)
    days = [day for day in days if day.leader is None or turns[day.leader] > 1]
    if not days:
        return None
    counts = np.array([(day.first, day.second) for day in days], dtype=float)
    splits = np.log(counts[:, 0] / counts[:, 1])
    information = 1 / (1 / counts).sum(axis=1)
    usual = splits[np.argmax([information[_is_like(splits, each)].sum() for each in splits])]
    is_kept = _is_like(splits, usual)
    return Period(tuple(day.span for day, kept in zip(days, is_kept, strict=True) if kept))


def _is_like(splits: Floats, split: float) -> list[bool]:
    return list(np.abs(splits - split) <= math.log(_LIKE_SPLIT))


def _shared_days(first: Floats, second: Floats) -> Iterator[_Day]:
    for midnight in np.intersect1d(first // DAY, second // DAY) * DAY:
        ends = [midnight, midnight + DAY]
        yield _both_running(*(t[slice(*np.searchsorted(t, ends))] for t in (first, second)))


def _both_running(first: Floats, second: Floats) -> _Day:
    """A day's runs, without a beginning or an end in which one version ran alone."""
    times = np.union1d(first, second)
    a, b = (np.bincount(np.searchsorted(times, t), minlength=len(times)) for t in (first, second))
    start = max(_alone(a, b), _alone(b, a))
    stop = len(times) - max(_alone(a[::-1], b[::-1]), _alone(b[::-1], a[::-1]))
    runs = int(a[start:stop].sum()), int(b[start:stop].sum())
    if all(runs):
        return _Day((float(times[start]), float(times[stop - 1]) + 1), *runs)
    leader = int(np.median(second) < np.median(first))
    return _Day((float(times[0]), float(times[-1]) + 1), len(first), len(second), leader)


def _alone(own: Ints, other: Ints) -> int:
    """For how many of the first instants a version ran alone, given both one's runs at each.

    It is the most likely point of change (Page, 1954), from strays to the other's usual share.
    """
    since = int(np.flatnonzero(other)[0])
    share = min(other.sum() / (other.sum() + own[since:].sum()), _MOST_SHARE)
    gain = math.log((1 - _STRAY_RATE * share) / (1 - share))
    evidence = np.cumsum(own * gain + other * math.log(_STRAY_RATE))
    return int(evidence.argmax()) + 1 if evidence.max() > _CLEARLY_ALONE else 0
