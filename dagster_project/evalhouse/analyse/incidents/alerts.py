"""Tests one day of one metric: against its usual days, or against an incident that is open."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
from scipy.special import stdtr

from evalhouse.analyse.incidents.change import (
    Past,
    day_weight,
    matters,
    past_of,
    t_score,
    with_shared_days,
)
from evalhouse.analyse.incidents.slices import LEAST_REFERENCE_DAYS, RELEASED, Scale, Slice
from evalhouse.analyse.incidents.sums import Moments, moments, ratio
from evalhouse.core.arrays import Floats, Ints, Mask

WINDOWS = (1, 3, 7)
LEAST_RUNS, LEAST_CONVERSATIONS = 20, 10
FALSE_ALARM_RATE = 0.05
"""For one night, shared among all its tests."""


@dataclass(frozen=True)
class History:
    """One metric on each day that has values of it.

    Attributes:
        harm: 1 if a rise is for the worse, and -1 if a fall is.
        slices: The first is all runs.
        sums: By field, day and slice.
    """

    scale: Scale
    harm: int
    days: Sequence[date]
    slices: Sequence[Slice]
    sums: Floats

    @cached_property
    def is_released(self) -> Mask:
        return np.array([name in RELEASED for name, _ in self.slices])

    def over(self, days: Ints) -> Moments:
        return moments(self.sums[:, days].sum(axis=1))

    def past(self, days: Ints) -> Past:
        past = with_shared_days(past_of(self.sums[:, days]), self.scale)
        return self._held_to_all(past, past.days < LEAST_REFERENCE_DAYS)

    def past_on(self, days: Ints, usual: Past) -> Past:
        """The levels of an incident's days, which are too few to show how days differ."""
        weight = day_weight(self.sums[0, days])
        past = usual._replace(**self.over(days)._asdict(), day_weight=weight)
        return self._held_to_all(past, past.runs < LEAST_RUNS)

    def _held_to_all(self, past: Past, is_new: Mask) -> Past:
        return past.of(np.where(self.is_released & is_new, 0, np.arange(len(self.slices))))


def alert(
    history: History, past: Past, today: int, windows: Iterable[int], series: int
) -> int | None:
    """The slice that is most clearly worse over one of these numbers of days, if any is."""
    ends = sorted({length - 1 for length in windows})
    backwards = history.sums[:, today - ends[-1] : today + 1][:, ::-1]
    sums = backwards.cumsum(axis=1)[:, ends]
    now = moments(sums)
    weight = ratio((backwards[0] ** 2).cumsum(axis=0)[ends], now.runs**2)
    score = history.harm * t_score(past, now, weight, history.scale)
    is_tested = (
        (np.minimum(now.runs, past.runs) >= LEAST_RUNS)
        & (ratio(now.runs**2, sums[3]) >= LEAST_CONVERSATIONS)
        & (past.days >= LEAST_REFERENCE_DAYS)
    )
    is_rare = stdtr(np.maximum(past.days - 1, 1), -score) < FALSE_ALARM_RATE / series / len(WINDOWS)
    is_alert = is_tested & matters(past, now, history.scale) & is_rare
    return int(np.where(is_alert, score, 0).max(axis=0).argmax()) if is_alert.any() else None


def foreseen(
    history: History, usual: Past, then: Past, now: Moments, leads: Sequence[int], leeway: float
) -> Past:
    """The levels that the known faults account for `now`, given what they did `then`.

    A fault reaches every slice that shares runs with its own, one of `leads`. Its harm to each
    grows as it does there, up to `leeway` times, and as that slice's share of the runs does.
    """
    harm, harm_now = (np.maximum(history.harm * (e.mean - usual.mean), 0) for e in (then, now))
    deepening = ratio(harm_now, harm).clip(1, leeway)
    spreading = np.maximum(ratio(now.runs / now.runs[0], then.runs / then.runs[0]), 1)
    growth = (deepening * spreading)[list(leads)].max()
    mean = usual.mean + history.harm * growth * harm
    return then._replace(
        mean=mean.clip(0, 1) if history.scale == "rate" else mean,
        runs=then.runs / growth**2,
        day_weight=then.day_weight * growth**2,
    )
