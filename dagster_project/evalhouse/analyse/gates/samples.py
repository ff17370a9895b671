"""One rule's metric on one side: what was measured, and what the gaps could have been."""

from functools import cached_property
from typing import Literal

import numpy as np
from msgspec.structs import replace

from evalhouse.analyse.gates.evidence import Rule, Side
from evalhouse.analyse.gates.frame import Frame
from evalhouse.analyse.gates.policy import INSTRUMENTATION, pass_k_of, quantile_of
from evalhouse.analyse.gates.sides import column_of
from evalhouse.analyse.metrics import SUCCESS_METRICS, stored_name
from evalhouse.analyse.pairing.crashes import as_failures, crashes_owing_a_gate
from evalhouse.analyse.pairing.quantities import Quantity
from evalhouse.analyse.stats.intervals import Statistic
from evalhouse.core.arrays import Floats, Ints, Mask
from evalhouse.core.storage.own import CUSTOM

Case = Literal["measured", "worst", "best"]
"""Gaps are left out, or get the worst value that the metric can have, or the best."""
_GIVEN_TO_ALL = ("grade.", "judge.", CUSTOM)


class Sample:
    """A side's values and gaps on a rule's metric. Its arrays have an entry for each task."""

    def __init__(self, frame: Frame, side: Side | None, rule: Rule) -> None:
        self._frame, metric, pass_k = frame, stored_name(rule.metric), pass_k_of(rule.metric)
        self.quantity = Quantity(rule.metric, rule.bounds, quantile_of(rule.metric), pass_k)
        tasks = frame.tasks_run_by(side)
        values, is_attempted = column_of(side, metric)
        if metric.startswith(CUSTOM):  # a run that its model leaves out is a gap, on either side
            is_attempted = np.ones_like(is_attempted)
        has_crashed = np.array(side.has_crashed if side else [], dtype=bool)
        is_due = _is_due(rule, is_attempted, values)
        if rule.is_default_floor:
            # Graders abstain on a broken trace, and the rule on instrumentation answers for that.
            is_due &= ~np.isnan(values) | (column_of(side, INSTRUMENTATION)[0] != 0)
        is_owing = crashes_owing_a_gate(metric, has_crashed, is_due)
        is_due |= is_owing
        if metric in SUCCESS_METRICS:
            is_attempted = is_attempted | is_owing
            # Where most runs get the value, leaving out those that hang would flatter the rest.
            if side and 2 * is_due.sum() >= len(values) - len(side.unfinished):
                is_due[side.unfinished] = True
        self._fills = _fills(rule, values)
        if frame.is_unreadable.any() and not (is_due & np.isnan(values)).any():
            self._fills = _fills(_bounded_by(values, rule), values)
        # A crash is a failure, but no proof of a violation.
        if (worst := self._fills["worst"]) is not None and not rule.is_default_floor:
            values = as_failures(values, is_owing, worst=worst)
        is_measured = ~np.isnan(values)
        self._tasks, self._values = tasks[is_measured], values[is_measured]

        self.has_run = frame.count(tasks) > 0
        self.is_attempted = frame.count(tasks[is_attempted]) > 0
        self.is_due = frame.count(tasks[is_due]) > 0
        self.is_left_out = (frame.count(tasks[_left_out(side, rule)]) > 0) & ~self.is_attempted
        self._scores = frame.scores(self._tasks, self._values)
        self.measured = self._scores.measured
        self.crashed = frame.count(tasks[has_crashed])
        self._run_ids = side.run_ids if side else []
        self._runs = np.flatnonzero(is_measured)
        self.gaps = frame.count(tasks[is_due & ~is_measured])
        if side and (rule.counts_gaps or not rule.is_default_floor):
            self.gaps += frame.absent_trials[side.version]
        self.gaps = np.maximum(self.gaps, (pass_k[1] if pass_k else 1) - self.measured)
        self._by_task: dict[Case, Floats] = {}

    def by_task(self, case: Case) -> Floats:
        """Each task's mean, or its pass^k. NaN where the case gives it none."""
        if case not in self._by_task:
            fill = self._fills.get(case)
            scores = self._scores if fill is None else self._scores.filled(self.gaps, fill)
            self._by_task[case] = self.quantity.by_task(scores)
            if fill is None and case != "measured":
                self._by_task[case][self.gaps > 0] = np.nan
        return self._by_task[case]

    def runs(self, members: Ints, case: Case) -> tuple[Floats, Ints]:
        """The value and the task of each of the members' runs. NaN for a gap without a bound."""
        own = self._measured_runs(members)
        values, tasks = self._values[own], self._tasks[own]
        if case == "measured":
            return values, tasks
        gaps = np.repeat(members, self.gaps[members])
        fill = self._fills[case]
        filled = np.full(len(gaps), np.nan if fill is None else fill)
        return np.concatenate([values, filled]), np.concatenate([tasks, gaps])

    def _measured_runs(self, members: Ints) -> Ints:
        order, starts = self._by_their_task
        counts = self.measured[members]
        shifts = np.repeat(starts[members] - (np.cumsum(counts) - counts), counts)
        return np.sort(order[np.arange(len(shifts)) + shifts])

    @cached_property
    def _by_their_task(self) -> tuple[Ints, Ints]:
        """The measured runs in the order of their tasks, and the offset of each task's first."""
        return np.argsort(self._tasks), np.cumsum(self.measured) - self.measured

    def failed_runs(self, members: Ints) -> tuple[str, ...]:
        """The ids of the members' runs whose value is not the best possible."""
        own = self._measured_runs(members)
        failed = self._runs[own[self._values[own] != self._fills["best"]]]
        return tuple(sorted(self._run_ids[run] for run in failed.tolist()))

    def level(self, members: Ints, case: Case) -> float | None:
        """The metric over some tasks, or None if the case has no value."""
        return self.quantity.level(self._observations(members, case)[0])

    def statistic(self, members: Ints, case: Case) -> Statistic | None:
        """The `level`, with what its interval needs."""
        values, tasks = self._observations(members, case)
        return self.quantity.statistic(values, self._frame.units[tasks])

    def _observations(self, members: Ints, case: Case) -> tuple[Floats, Ints]:
        """The values behind a level, and their tasks. Both are empty if a gap has no bound.

        A quantile is taken over runs, as in `eval_aggregates`, and a mean over tasks.
        """
        if self.quantity.q is not None:
            values, tasks = self.runs(members, case)
        else:
            values = self.by_task(case)
            tasks = members[~np.isnan(values[members])] if case == "measured" else members
            values = values[tasks]
        return (values[:0], tasks[:0]) if np.isnan(values).any() else (values, tasks)


def planned(frame: Frame, rule: Rule, baseline: Sample, candidate: Sample) -> Mask:
    """The tasks on which the candidate owes a value, whether or not it has one."""
    metric = stored_name(rule.metric)
    if rule.scope.origin == "production" or rule.is_default_floor:
        return candidate.is_due | (frame.is_unreadable & candidate.is_due.any())
    expected = baseline.is_attempted & (frame.is_named | candidate.has_run)
    if rule.is_comparison:
        return expected
    if _is_selective(metric):
        return candidate.is_attempted | (~candidate.has_run & (frame.is_current | expected))
    # An outcome such as attack_success may belong to some of a benchmark's tasks only.
    is_partial = metric.startswith(("outcome.", "feedback.")) and metric not in SUCCESS_METRICS
    return (
        expected | frame.is_current | (candidate.is_attempted if is_partial else candidate.has_run)
    )


def _is_selective(metric: str) -> bool:
    """Whether this is a grade that applies only to some runs: those that it was attempted on."""
    return metric.startswith("grade.") and metric not in SUCCESS_METRICS


def _is_due(rule: Rule, is_attempted: Mask, values: Floats) -> Mask:
    """The runs that should have a value. Production is labelled and rated only here and there."""
    if rule.scope.origin == "production" and not rule.metric.startswith(_GIVEN_TO_ALL):
        return ~np.isnan(values)
    if rule.scope.origin == "production" or _is_selective(stored_name(rule.metric)):
        return is_attempted.copy()
    return np.ones(len(values), dtype=bool)


def _fills(rule: Rule, values: Floats) -> dict[Case, float | None]:
    """The worst and the best value of a gap: the rule's bounds, widened to all that was seen."""
    seen = values[~np.isnan(values)]
    low = None if rule.floor is None else float(seen.min(initial=rule.floor))
    high = None if rule.ceiling is None else float(seen.max(initial=rule.ceiling))
    return {"worst": high, "best": low} if rule.better == "lower" else {"worst": low, "best": high}


def _bounded_by(values: Floats, rule: Rule) -> Rule:
    """The rule with a floor and a ceiling. Where it has none, the most extreme value seen."""
    if not len(seen := values[~np.isnan(values)]):
        return rule
    return replace(
        rule,
        floor=seen.min() if rule.floor is None else rule.floor,
        ceiling=seen.max() if rule.ceiling is None else rule.ceiling,
    )


def _left_out(side: Side | None, rule: Rule) -> Ints:
    """The runs outside the judge's sample. It cannot vouch for a limit on each task or cohort."""
    column = side.columns.get(stored_name(rule.metric)) if side else None
    if column is None or (rule.scope.each and not rule.is_comparison):
        return np.empty(0, dtype=np.intp)
    return np.flatnonzero(np.frombuffer(column.is_left_out, bool))
