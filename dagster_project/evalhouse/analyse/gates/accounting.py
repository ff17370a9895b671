"""The doubts that records outside the judged runs put on a verdict. None of them can block."""

from collections.abc import Iterator, Sequence

from evalhouse.analyse.gates.causes import (
    Change,
    Doubt,
    Orphans,
    RefusedTasks,
    RetiredFailures,
    SecondChances,
    StrayViolations,
    UnreadableRecords,
)
from evalhouse.analyse.gates.evidence import Evidence, RetiredTask, RetriedTask, Rule, Scope
from evalhouse.analyse.gates.policy import POLICY
from evalhouse.analyse.gates.scorecard import Row
from evalhouse.analyse.metrics import stored_name

_ROUNDING = 1e-9


def held_for_the_unjudged(rows: Sequence[Row], evidence: Evidence) -> list[Row]:
    """Add the doubts. Those of no one gate go on the default policy row, made if there is none."""
    rows = [_held_for_retired_tasks(row, evidence.unjudged.retired_tasks) for row in rows]
    rows = [_held_for_retries(row, evidence.unjudged.retried_tasks) for row in rows]
    if not (doubts := list(_doubts(evidence))):
        return rows
    rule = next(r for r in evidence.rules if r.is_default_floor and r.metric == POLICY)
    held = next((r for r in rows if r.rule == rule), Row(rule=rule, verdict="pass", cause=None))
    others = [row for row in rows if row is not held]
    for doubt in doubts:
        held = held.held(doubt)
    return [held, *others]


def _doubts(evidence: Evidence) -> Iterator[Doubt]:
    unjudged = evidence.unjudged
    if unjudged.violations and not any(map(_lifts_the_policy, evidence.rules)):
        yield StrayViolations(tuple(unjudged.violations))
    elif unjudged.orphans:
        yield Orphans(unjudged.orphans)
    if unjudged.unreadable_files:
        yield UnreadableRecords(tuple(unjudged.unreadable_files))
    if evidence.refused_task_files:
        yield RefusedTasks(tuple(evidence.refused_task_files))


def _lifts_the_policy(rule: Rule) -> bool:
    return (rule.metric, rule.kind, rule.threshold, rule.scope) == (POLICY, "min", 0, Scope())


def _held_for_retired_tasks(row: Row, retired: Sequence[RetiredTask]) -> Row:
    """Hold a pass that rests on leaving out tasks which the candidate has run."""
    room = {task.task_id: _room(row.rule, task) for task in retired if _bears_on(row, task)}
    failing = tuple(task for task, left in room.items() if left < -_ROUNDING)
    if not failing:
        return row
    is_made_up_for = (spare := _spare(row, len(room))) is not None and (
        spare + sum(room.values()) >= -_ROUNDING
    )
    return row if is_made_up_for else row.held(RetiredFailures(failing))


def _held_for_retries(row: Row, retried: Sequence[RetriedTask]) -> Row:
    """Hold a pass that rests on second chances, beyond those that its baseline had."""
    tasks = [task for task in retried if _bears_on(row, task)]
    lucky = tuple(task.task_id for task in tasks if task.gain > 0)
    gain = sum(task.gain - row.rule.is_comparison * task.baseline_gain for task in tasks)
    if lucky and gain > (_spare(row, 0) or 0) + _ROUNDING:
        return row.held(SecondChances(lucky))
    return row


def _bears_on(row: Row, task: RetiredTask | RetriedTask) -> bool:
    """Whether the row is a pass of a suite gate, on this metric and with this task in its scope."""
    rule, scope = row.rule, row.rule.scope
    return (
        row.verdict == "pass"
        and not rule.is_default_floor
        and scope.origin == "suite"
        and task.metric == stored_name(rule.metric)
        and scope.task in (None, task.task_id)
        and set(scope.cohorts) <= set(task.cohorts)
    )


def _room(rule: Rule, task: RetiredTask) -> float:
    """By how much a task is on the good side of the gate's limit, or of its baseline."""
    limit = task.before if rule.is_comparison else rule.threshold
    sign = 1 if rule.better == "higher" else -1
    return 0 if limit is None else sign * (task.after - limit)


def _spare(row: Row, added: int) -> float | None:
    """The total loss on `added` more tasks that a row could bear. None where each task counts."""
    rule, sign = row.rule, 1 if row.rule.better == "higher" else -1
    if isinstance(row.cause, Change):
        end = row.ci_low if sign > 0 else row.ci_high
        if rule.kind == "no_drop":
            return ((row.detectable_drop or 0) / 2 + sign * (row.delta or 0)) * row.tasks
        return (
            None if end is None else sign * end * row.tasks + row.cause.margin * (row.tasks + added)
        )
    if rule.is_comparison or row.worst_case is None:
        # The row on a margin's cohorts leaves the doubt to the row on its whole scope.
        return float("inf") if rule.is_comparison and not rule.scope.is_by_task else None
    return sign * (row.worst_case - rule.threshold) * row.tasks
