"""Tests one metric's days in turn, each with only the days before it, and joins the alerts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import stdtr

from evalhouse.analyse.incidents.change import Past, matters, past_of, t_score, with_shared_days
from evalhouse.analyse.incidents.slices import LEAST_REFERENCE_DAYS, RELEASED, Scale, Slice
from evalhouse.analyse.incidents.sums import moments, ratio
from evalhouse.core.arrays import Floats, Ints, Mask

WINDOWS = (1, 3, 7)
REFERENCE_DAYS = 28
LEAST_RUNS, LEAST_CONVERSATIONS = 20, 10
FALSE_ALARM_RATE = 0.05
"""For one night, shared among all its tests."""
QUIET_DAYS = 3
_CLEAR_RECOVERY = 3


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

    def past(self, days: Ints) -> Past:
        past = with_shared_days(past_of(self.sums[:, days]), self.scale)
        is_new = self.is_released & (past.days < LEAST_REFERENCE_DAYS)
        return past.of(np.where(is_new, 0, np.arange(len(self.slices))))


@dataclass
class Episode:
    """An incident before it is explained. Days and the slice are places in its `History`."""

    first: int
    last: int
    detected: int
    lead: int
    """The slice that raised the alert."""
    reference: Ints
    status: Literal["open", "recovered", "settled", "unmeasured"] = "open"


def find_episodes(history: History, series: Sequence[int]) -> list[Episode]:
    """The metric's episodes. `series` counts each day's slices, over all watched metrics.

    An episode's days never enter a reference, so a change that lasts does not become its own
    excuse. After `REFERENCE_DAYS` it is settled: its level is then the usual one.
    """
    episodes: list[Episode] = []
    is_usual = np.ones(len(history.days), dtype=bool)
    for today in range(LEAST_REFERENCE_DAYS, len(history.days)):
        latest = episodes[-1] if episodes else None
        reference = _reference(is_usual, today)
        start = max(reference[-1] + 1, today - WINDOWS[-1] + 1, latest.last + 1 if latest else 0)
        past = history.past(reference)
        lead = _alert(history, past, start, today, series[today] * len(WINDOWS))
        if latest and latest.status == "open":
            _follow(history, latest, today, lead)
        elif lead is not None:
            first, last = _extent(history, lead, float(past.mean[lead]), start, today)
            episodes.append(latest := Episode(first, last, today, lead, reference))
        else:
            continue
        is_usual[latest.first : latest.last + 1] = latest.status == "settled"
        if latest.status == "settled":
            is_usual[: latest.first] = False
    return episodes


def _reference(is_usual: Mask, today: int) -> Ints:
    """The usual days before the longest window. In a short history, the windows make room."""
    usual = np.flatnonzero(is_usual[:today])
    before = max(int((usual <= today - WINDOWS[-1]).sum()), LEAST_REFERENCE_DAYS)
    return usual[:before][-REFERENCE_DAYS:]


def _alert(history: History, past: Past, start: int, today: int, tests: int) -> int | None:
    """The slice that is most clearly worse in a window of the days from `start`, if any is."""
    backwards = history.sums[:, start : today + 1][:, ::-1]
    ends = sorted({min(length, today + 1 - start) - 1 for length in WINDOWS})
    sums = backwards.cumsum(axis=1)[:, ends]
    now = moments(sums)
    weight = ratio((backwards[0] ** 2).cumsum(axis=0)[ends], now.runs**2)
    score = history.harm * t_score(past, now, weight, history.scale)
    is_tested = (
        (np.minimum(now.runs, past.runs) >= LEAST_RUNS)
        & (ratio(now.runs**2, sums[3]) >= LEAST_CONVERSATIONS)
        & (past.days >= LEAST_REFERENCE_DAYS)
    )
    chance = stdtr(np.maximum(past.days - 1, 1), -score)
    is_alert = is_tested & matters(past, now, history.scale) & (chance < FALSE_ALARM_RATE / tests)
    return int(np.where(is_alert, score, 0).max(axis=0).argmax()) if is_alert.any() else None


def _extent(history: History, lead: int, usual: float, start: int, today: int) -> tuple[int, int]:
    """The stretch of days in which a slice most likely stood at another level."""
    runs, total = history.sums[:2, :, lead]

    def evidence(stretch: tuple[int, int]) -> float:
        days = slice(stretch[0], stretch[1] + 1)
        excess = history.harm * (total[days].sum() - usual * runs[days].sum())
        return float(excess / np.sqrt(runs[days].sum()))

    seen = [day for day in range(start, today + 1) if runs[day]]
    return max(((a, b) for a in seen for b in seen if a <= b), key=evidence)


def _follow(history: History, episode: Episode, today: int, alerted: int | None) -> None:
    """Extend an open episode to today, or end it once its slice is back."""
    own = history.sums[:, :, episode.lead]
    usual = history.past(episode.reference).of(episode.lead)
    during = moments(own[:, episode.first : episode.last + 1].sum(axis=1))
    since = moments(own[:, episode.last + 1 : today + 1].sum(axis=1))
    is_still_worse = since.runs and history.harm * (2 * since.mean - during.mean - usual.mean) > 0
    error = np.sqrt(ratio(np.maximum(during.spread, usual.spread), since.runs))
    is_clear = not since.runs or abs(since.mean - during.mean) >= _CLEAR_RECOVERY * error
    if is_still_worse or alerted is not None:
        episode.last = today
        if alerted is not None and not is_still_worse:
            episode.lead = alerted
        if today - episode.first + 1 >= REFERENCE_DAYS:
            episode.status = "settled"
    elif today - episode.last >= (QUIET_DAYS if is_clear else WINDOWS[-1]):
        episode.status = "recovered"
