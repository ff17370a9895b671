"""Goes through one metric's days, each with only the days before it, and joins the alerts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from evalhouse.analyse.incidents.alerts import WINDOWS, History, alert, foreseen
from evalhouse.analyse.incidents.change import Past
from evalhouse.analyse.incidents.slices import LEAST_REFERENCE_DAYS
from evalhouse.analyse.incidents.sums import ratio
from evalhouse.core.arrays import Ints, Mask

REFERENCE_DAYS = 28
QUIET_DAYS = 3
_CLEAR_RECOVERY = 3
_LEEWAY = 2
"""A fault is the same one until its harm has grown this many times."""


@dataclass(eq=False)
class Episode:
    """An incident before it is explained. Days and slices are places in its `History`."""

    first: int
    last: int
    detected: int
    lead: int
    """The slice that raised the alert."""
    usual: Ints
    reference: Ints
    """The days that it is held to: the usual ones, or those of an episode under it."""
    known_leads: Sequence[int] = ()
    """Those of the episodes that it came on top of."""
    later: list["Episode"] = field(default_factory=list)
    """The episodes that began while it was open."""
    status: Literal["open", "recovered", "settled", "unmeasured"] = "open"

    @property
    def days(self) -> Ints:
        """The days that show its own size, and no later fault's."""
        shared = {day for each in self.later for day in range(each.first, each.last + 1)}
        return np.array([day for day in range(self.first, self.last + 1) if day not in shared])

    def past(self, history: History) -> Past:
        usual = history.past(self.usual)
        return history.past_on(self.reference, usual) if self.known_leads else usual


def find_episodes(history: History, series: Sequence[int]) -> list[Episode]:
    """The metric's episodes. `series` counts each day's slices, over all watched metrics.

    An episode's days never count as usual, so a change that lasts does not become its own
    excuse. After `REFERENCE_DAYS` it is settled: its level is then the usual one.
    """
    episodes: list[Episode] = []
    is_usual, unsettled = np.ones(len(history.days), dtype=bool), 0
    for today in range(LEAST_REFERENCE_DAYS, len(history.days)):
        going = [each for each in episodes if each.status == "open"]
        usual = _reference(is_usual, today)
        lasting = [each for each in going if _is_still_worse(history, each, today)]
        new = _on_top(history, episodes, lasting, today, series[today]) if lasting else None
        if not lasting:
            start = max(usual[-1], today - WINDOWS[-1], *(each.last for each in episodes)) + 1
            new = _unusual(history, usual, start, today, series[today])
            if new and going and _goes_on(history, going[-1], new):
                going[-1].lead, lasting, new = new.lead, going[-1:], None
        for each in going:
            _follow(history, each, today, is_still_worse=each in lasting)
            each.later += [new] if new else []
        episodes += [new] if new else []
        for each in going + ([new] if new else []):
            is_usual[max(each.first, unsettled) : each.last + 1] = False
            if each.status == "settled":
                is_usual[: each.first], is_usual[each.first : today + 1] = False, True
                unsettled = today + 1
    return episodes


def _reference(is_usual: Mask, today: int) -> Ints:
    """The usual days before the longest window. In a short history, the windows make room."""
    usual = np.flatnonzero(is_usual[:today])
    before = max(int((usual <= today - WINDOWS[-1]).sum()), LEAST_REFERENCE_DAYS)
    return usual[:before][-REFERENCE_DAYS:]


def _unusual(history: History, usual: Ints, start: int, today: int, series: int) -> Episode | None:
    """A change against the usual days, that began no earlier than `start`."""
    past, windows = history.past(usual), (min(each, today + 1 - start) for each in WINDOWS)
    if (lead := alert(history, past, today, windows, series)) is None:
        return None
    return Episode(*_extent(history, lead, past, start, today), today, lead, usual, usual)


def _on_top(
    history: History, episodes: list[Episode], lasting: list[Episode], today: int, series: int
) -> Episode | None:
    """A further fault: a change that the lasting episodes do not account for."""
    known, leads = lasting[-1], [each.lead for each in lasting]
    start = 1 + max(each.detected if each in lasting else each.last for each in episodes)
    usual, days = history.past(known.usual), known.days

    def before(day: int) -> Ints:
        """A fault begins within its first day, which therefore understates it."""
        return days[days < day][1:] if (days < day).sum() > 1 else days[:1]

    for length in sorted({min(each, today + 1 - start) for each in WINDOWS}):
        window = np.arange(today + 1 - length, today + 1)
        then = before(window[0])
        leeway = np.inf if then[0] == known.first else _LEEWAY
        levels = history.past_on(then, usual), history.over(window)
        past = foreseen(history, usual, *levels, leads, leeway)
        if (lead := alert(history, past, today, [length], series)) is not None:
            first, last = _extent(history, lead, past, max(start, today + 1 - WINDOWS[-1]), today)
            return Episode(first, last, today, lead, known.usual, before(first), leads)
    return None


def _goes_on(history: History, known: Episode, new: Episode) -> bool:
    """Whether a change was there already in an episode whose own slice is back."""
    usual = history.past(new.usual).mean[new.lead]
    then, now = (history.over(each.days) for each in (known, new))
    harm, harm_now = (history.harm * (each.mean[new.lead] - usual) for each in (then, now))
    return bool(then.runs[new.lead] and _LEEWAY * harm >= harm_now)


def _extent(history: History, lead: int, past: Past, start: int, today: int) -> tuple[int, int]:
    """The stretch of days in which a slice most likely stood at another level."""
    runs, total = history.sums[:2, :, lead]

    def evidence(stretch: tuple[int, int]) -> float:
        days = slice(stretch[0], stretch[1] + 1)
        excess = history.harm * (total[days].sum() - past.mean[lead] * runs[days].sum())
        return float(excess / np.sqrt(runs[days].sum()))

    seen = [day for day in range(start, today + 1) if runs[day]]
    return max(((a, b) for a in seen for b in seen if a <= b), key=evidence)


def _is_still_worse(history: History, episode: Episode, today: int) -> bool:
    """Whether its slice, since its last day, is nearer to its own level than to that before."""
    since, during = history.over(np.arange(episode.last + 1, today + 1)), history.over(episode.days)
    nearness = history.harm * (2 * since.mean - during.mean - episode.past(history).mean)
    return bool(since.runs[episode.lead] and nearness[episode.lead] > 0)


def _follow(history: History, episode: Episode, today: int, *, is_still_worse: bool) -> None:
    """Extend an open episode to today, or end it once its slice is back."""
    if is_still_worse:
        episode.last = today
        if today - episode.first + 1 >= REFERENCE_DAYS:
            episode.status = "settled"
        return
    since, during = history.over(np.arange(episode.last + 1, today + 1)), history.over(episode.days)
    error = np.sqrt(ratio(np.maximum(during.spread, episode.past(history).spread), since.runs))
    is_clear = (since.runs == 0) | (abs(since.mean - during.mean) >= _CLEAR_RECOVERY * error)
    if today - episode.last >= (QUIET_DAYS if is_clear[episode.lead] else WINDOWS[-1]):
        episode.status = "recovered"
