"""Candidate minus baseline for one rule, on some of its tasks."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalhouse.analyse.gates.checks import Check
from evalhouse.analyse.gates.samples import Case
from evalhouse.analyse.pairing.delta import PairedDelta
from evalhouse.analyse.pairing.selection import Cohort
from evalhouse.analyse.periods.period import DAY, window_length
from evalhouse.analyse.stats.fixed_suite import Noise, on_fixed_suite
from evalhouse.analyse.stats.gate import GateCell, Reason, decide
from evalhouse.analyse.stats.intervals import Interval, Statistic, Z
from evalhouse.analyse.stats.paired import largest_change
from evalhouse.analyse.stats.power import smallest_detectable_drop, tasks_needed
from evalhouse.analyse.stats.sequences import watched_difference
from evalhouse.analyse.stats.unpaired import difference
from evalhouse.core.arrays import Ints
from evalhouse.core.numbering import group_codes

OPPOSITE: dict[Case, Case] = {"measured": "measured", "worst": "best", "best": "worst"}
_MOST_TASKS = 10**8
_WEEK = 7 * DAY
"""The looks of this long share one rate of errors, however short the window."""


@dataclass(frozen=True)
class Spread:
    """How much one task's difference varies, with the cost of clusters priced in."""

    tasks: int
    variance: float
    reach: float

    def detectable_drop(self, threshold: float, tasks: int | None = None) -> float:
        return smallest_detectable_drop(
            variance=self.variance, tasks=tasks or self.tasks, reach=self.reach, threshold=threshold
        )

    def more_tasks(self, gain: float, margin: float, threshold: float) -> int | None:
        """To clear the margin, or else to confirm the drop, if the difference stays as it is."""
        needed = tasks_needed(variance=self.variance, gain=gain, margin=margin, reach=self.reach)
        if needed is None or needed > _MOST_TASKS:
            needed = bisect_left(
                range(_MOST_TASKS),
                True,
                lo=1,
                key=lambda tasks: self.detectable_drop(threshold, tasks) <= -gain,
            )
        return max(needed - self.tasks, 1) if needed < _MOST_TASKS else None


class Difference:
    """A rule's delta as measured, and with its gaps at their worst and best.

    It is paired by task in a suite, and between two independent samples in production.
    """

    def __init__(self, check: Check, part: Cohort, members: Ints) -> None:
        self.check, self.part, self.members = check, part, members
        self.missing = check.missing(members)
        self._is_paired = check.rule.scope.origin == "suite"
        self._quantity = check.candidate.quantity
        self._after = check.planned(members)
        self._before = self._after if self._is_paired else members[check.baseline.is_due[members]]
        self.measured = self._statistic("measured")
        has_gaps = self.missing.has_gaps
        self.worst = self._statistic("worst") if has_gaps else self.measured
        self.best = self._statistic("best") if has_gaps else self.measured
        if has_gaps and self.best is None:
            self.worst = None  # Gaps without a cap never pass, on whichever side they are.

    @property
    def is_planned(self) -> bool:
        return bool(len(self._before) and len(self._after))

    def has_tasks_of(self, other: "Difference") -> bool:
        """Whether a part holds all that is planned in the whole, and so would repeat it."""
        return (len(self._before), len(self._after)) == (len(other._before), len(other._after))

    @property
    def size(self) -> int:
        """The tasks measured on both sides, or the candidate's measured runs."""
        if self._is_paired:
            return len(self._paired("measured").tasks)
        return int(self.check.candidate.measured[self._after].sum())

    @cached_property
    def levels(self) -> tuple[float | None, float | None]:
        check = self.check
        if not self._is_paired:
            before = check.baseline.level(self._before, "measured")
            return before, check.candidate.level(self._after, "measured")
        return self._paired("measured").levels

    @cached_property
    def margin(self) -> float:
        """The margin in the metric's unit. A percentage is of the baseline on all planned tasks."""
        rule, baseline = self.check.rule, self.check.baseline
        if not rule.is_relative:
            return float(rule.threshold)
        values = baseline.by_task("measured")[self._before]
        return rule.threshold * abs(self._quantity.level(values[~np.isnan(values)]) or 0)

    def is_clearly_harmed(self, seed: int) -> bool:
        """Whether this difference would block, were it the only one."""
        is_higher_better = self.check.rule.better == "higher"
        cell = GateCell(
            worst=self.worst, best=self.best, margin=self.margin, is_higher_better=is_higher_better
        )
        return decide([cell], seed=seed)[0].reason is Reason.HARM

    def spread(self, ends: Interval) -> Spread | None:
        if not self._is_paired or self._quantity.q is not None:
            if ends.low is None or ends.high is None:
                return None
            error = (ends.high - ends.low) / (2 * Z)
            return Spread(self.size, self.size * error**2, ends.high - ends.low)
        delta = self._paired("measured")
        before, after, tasks = delta.before, delta.after, delta.tasks
        units = group_codes(self.check.frame.units[tasks])
        residuals = np.bincount(units, weights=after - before - ends.estimate)
        reach = largest_change(before, after, bounds=self.check.rule.bounds)
        variance = math.fsum(residuals**2) / len(tasks)
        return Spread(len(tasks), variance, reach * len(tasks) / len(residuals))

    def noises(self, case: Case) -> tuple[Noise, Noise]:
        """How much the baseline's and the candidate's trials of the paired tasks vary."""
        check, delta = self.check, self._paired(case)
        reach = largest_change(delta.before, delta.after, bounds=check.rule.bounds)
        return (
            Noise.of(*check.baseline.runs(delta.tasks, OPPOSITE[case]), reach=reach),
            Noise.of(*check.candidate.runs(delta.tasks, case), reach=reach),
        )

    def _statistic(self, case: Case) -> Statistic | None:
        check = self.check
        if not self._is_paired:
            first = check.baseline.statistic(self._before, OPPOSITE[case])
            second = check.candidate.statistic(self._after, case)
            if not (first and second):
                return None
            if check.rule.window is None:  # A decision of 0.2.0, which was for one look.
                return difference(first, second)
            windows = max(_WEEK / window_length(check.rule.window), 1)
            is_higher = check.rule.better == "higher"
            return watched_difference(first, second, windows=windows, is_higher_better=is_higher)
        delta = self._paired(case)
        has_unbounded_gap = case != "measured" and len(delta.tasks) < len(self._after)
        if has_unbounded_gap or delta.statistic is None:
            return None
        if check.rule.is_fixed_suite:
            return on_fixed_suite(delta.statistic, *self.noises(case))
        return delta.statistic

    def _paired(self, case: Case) -> PairedDelta:
        check = self.check
        before, after = check.baseline.by_task(OPPOSITE[case]), check.candidate.by_task(case)
        return PairedDelta(check.frame, self._quantity, before, after, self._after)
