"""Applies a production gate to the runs of its period, and checks what that could hide."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evalhouse.analyse.gates.causes import LatestDay, NoTimes, OutsidePeriod
from evalhouse.analyse.gates.checks import Check
from evalhouse.analyse.gates.differences import Difference
from evalhouse.analyse.gates.evidence import Rule
from evalhouse.analyse.gates.frame import Frame
from evalhouse.analyse.gates.kinds.limits import meets
from evalhouse.analyse.gates.scorecard import Row
from evalhouse.analyse.gates.sides import times_of
from evalhouse.analyse.pairing.selection import ALL, Cohort
from evalhouse.analyse.periods.choosing import compared_periods, latest
from evalhouse.analyse.periods.extent import latest_day_starts, timed
from evalhouse.analyse.periods.period import Periods, window_length
from evalhouse.analyse.stats.intervals import Statistic, interval
from evalhouse.analyse.stats.sequences import watched_level
from evalhouse.core.arrays import Ints

_FEWEST_RUNS = 5
"""Fewer are strays, and tell nothing about a day."""
_DAYS_A_WEEK = 7


class Timing:
    """One production rule's periods, and its `check` on the runs in them."""

    def __init__(self, frame: Frame, rule: Rule) -> None:
        self._window = window_length(rule.window)
        self._times = np.full(frame.size, np.nan)
        sides = frame.baseline, frame.candidate
        before, after = map(times_of, sides)
        self._recent = latest(after, self._window)
        self._periods = Periods("chosen", self._recent, self._recent)
        if rule.is_comparison:
            self._periods = compared_periods(before, after, self._window)
        outside, periods = [], (self._periods.baseline, self._periods.candidate)
        for side, times, period in zip(sides, (before, after), periods, strict=True):
            runs = frame.tasks_run_by(side)
            self._times[runs] = times
            outside.append(runs[~period.holds(times)])
        self.check = Check(frame, rule, exempt=np.concatenate(outside))

    def applied(self, rows: list[Row], *, seed: int) -> list[Row]:
        """The rows, in which this rule's have their periods and the first of them its doubts."""
        rule, rows = self.check.rule, list(rows)
        places = [place for place, row in enumerate(rows) if row.rule == rule]
        places.sort(key=lambda place: rows[place].part != ALL)
        if not places or not self.check.candidate.measured.any():
            return rows
        row = rows[places[0]]
        if self.check.frame.baseline or not rule.is_comparison:
            row = replace(row, periods=self._periods)
        if all(rows[place].verdict != "block" for place in places):
            row = self._comparison(row, seed) if rule.is_comparison else self._level(row, seed)
        rows[places[0]] = row
        return rows

    def _comparison(self, row: Row, seed: int) -> Row:
        """Hold a margin without times, or one that its latest day or other runs clearly miss."""
        check = self.check
        if row.delta is None:
            return row
        if self._periods.kind == "untimed":
            return row if self._window == math.inf else row.held(NoTimes())
        if self._periods.kind == "concurrent":
            for runs in self._latest_days(check.scope):
                if (day := Difference(check, ALL, runs)).is_clearly_harmed(seed):
                    return row.held(LatestDay(ALL, day.levels[1] or 0, day.size))
        others = self._left_out(check.frame.members(check.rule.scope))
        times = self._times[others]
        is_later = self._recent.holds(times) & (times >= self._periods.candidate.spans[-1][1])
        baseline = check.scope[check.baseline.has_run[check.scope]]
        for has_times, runs in ((True, others[is_later]), (False, others[np.isnan(times)])):
            if len(runs) >= _FEWEST_RUNS:
                other = Difference(check, ALL, np.union1d(baseline, runs))
                if other.is_clearly_harmed(seed):
                    return row.held(OutsidePeriod(ALL, other.levels[1] or 0, len(runs), has_times))
        return row

    def _level(self, row: Row, seed: int) -> Row:
        """Hold a level that clearly fails on the latest day, or on the runs without a time."""
        sample, doubts = self.check.candidate, []
        for part, members in self._parts():
            for runs in self._latest_days(np.intersect1d(members, self.check.scope)):
                if (found := sample.statistic(runs, "best")) and self._fails(found, seed):
                    is_sure = self._fails(watched_level(found, windows=_DAYS_A_WEEK), seed)
                    doubts.append((is_sure, LatestDay(part, found.estimate, len(runs))))
            if doubt := self._untimed_failure(part, members, seed):
                row = row.held(doubt)
        if not doubts:
            return row
        is_sure, day = max(doubts, key=lambda each: (each[0], self._shortfall(each[1].level)))
        return replace(row.held(day), verdict="block") if is_sure else row.held(day)

    def _parts(self) -> Iterator[tuple[Cohort, Ints]]:
        """The candidate's runs of any time that the level is asked of, whole or by cohort."""
        check, scope = self.check, self.check.rule.scope
        members = check.planned(check.frame.members(scope))
        yield from check.frame.cohorts(scope, members) if scope.each else [(ALL, members)]

    def _latest_days(self, members: Ints) -> Iterator[Ints]:
        """The runs of the latest day with a value, in each sense of it. Values may come late."""
        times = self._times[members]
        ordered = timed(times[self.check.candidate.measured[members] > 0])
        starts = latest_day_starts(ordered) if len(ordered) else []
        days = {int((times >= start).sum()): start for start in starts}
        for size, start in days.items():
            if _FEWEST_RUNS <= size < len(members):
                yield members[times >= start]

    def _untimed_failure(self, part: Cohort, members: Ints, seed: int) -> OutsidePeriod | None:
        """Runs without a time may be the latest, so the level must hold with them and for them."""
        sample, others = self.check.candidate, self._left_out(members)
        runs = others[np.isnan(self._times[others])]
        if not (found := sample.statistic(runs, "best")):
            return None
        level = sample.level(np.union1d(np.intersect1d(members, self.check.scope), runs), "best")
        fails_alone = len(runs) >= _FEWEST_RUNS and self._fails(found, seed)
        if fails_alone or (level is not None and not meets(self.check.rule, level)):
            return OutsidePeriod(part, found.estimate, len(runs), has_times=False)
        return None

    def _left_out(self, members: Ints) -> Ints:
        return self.check.planned(np.setdiff1d(members, self.check.scope))

    def _fails(self, level: Statistic, seed: int) -> bool:
        """Whether the level's whole interval misses the limit."""
        rule = self.check.rule
        if meets(rule, level.estimate):
            return False
        ends = interval(level, seed=seed)
        best = ends.high if rule.kind == "min" else ends.low
        return best is not None and not meets(rule, best)

    def _shortfall(self, level: float) -> float:
        return abs(level - self.check.rule.threshold)
