"""From evidence to verdicts. It reads nothing else, so a stored decision can be replayed."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from evalhouse.analyse.gates.accounting import held_for_the_unjudged
from evalhouse.analyse.gates.broken_tasks import broken_tasks
from evalhouse.analyse.gates.causes import Mistaken, UntrustedJudge
from evalhouse.analyse.gates.checks import Check
from evalhouse.analyse.gates.evidence import Evidence, Rule
from evalhouse.analyse.gates.frame import Frame
from evalhouse.analyse.gates.kinds import limits, margins, task_margins
from evalhouse.analyse.gates.ledger import count_attempts, owed_tasks
from evalhouse.analyse.gates.policy import ATOMIC_METRICS, INSTRUMENTATION
from evalhouse.analyse.gates.rechecks import rechecked
from evalhouse.analyse.gates.scorecard import Findings, Row
from evalhouse.analyse.gates.timing import Timing
from evalhouse.analyse.pairing.selection import ALL, Origin
from evalhouse.core.arrays import Ints

Kind = Callable[..., Iterable[Row]]
"""The `rows` of a module in `kinds`."""


def rule_on(evidence: Evidence) -> Findings:
    """Apply every rule, then add the doubts that keep a row from passing."""
    frames = _frames(evidence)
    rows = _rows(evidence, frames) or [_no_runs(frames["suite"], evidence.rules)]
    rows = held_for_the_unjudged(list(map(_held_for_its_judge, rows)), evidence)
    rows = rechecked(rows, evidence, lambda other: _rows(other, _frames(other)))
    rows.sort(key=lambda row: (_urgency(row), evidence.rules.index(row.rule)))
    return Findings(
        baseline=evidence.baseline,
        candidate=evidence.candidate,
        rows=rows,
        ledger=count_attempts(frames["suite"], evidence.rules),
        broken_tasks=broken_tasks(frames["suite"]),
    )


def _frames(evidence: Evidence) -> dict[Origin, Frame]:
    origins = {rule.scope.origin for rule in evidence.rules}
    return {origin: Frame(evidence, origin) for origin in origins}


def _kind_of(rule: Rule) -> Kind:
    if not rule.is_comparison:
        return limits.rows
    return task_margins.rows if rule.scope.is_by_task else margins.rows


def _rows(evidence: Evidence, frames: Mapping[Origin, Frame]) -> list[Row]:
    rows, by_kind, timings = [], defaultdict(list), []
    for rule in evidence.rules:
        if rule.mistake:
            rows.append(Row(rule=rule, verdict="review", cause=Mistaken()))
            continue
        frame = frames[rule.scope.origin]
        exempt = _exempt(frame, rule, evidence.rules) if rule.is_default_floor else None
        owed = owed_tasks(frame, evidence.rules) if rule.counts_gaps else None
        if rule.window:
            timings.append(Timing(frame, rule))
        check = timings[-1].check if rule.window else Check(frame, rule, exempt=exempt, owed=owed)
        if _is_idle(check):
            continue
        if frame.unknown_name(rule.scope):
            rows.append(check.unmeasured(check.scope))
        else:
            by_kind[_kind_of(rule)].append(check)
    for kind, checks in by_kind.items():
        rows += kind(checks, seed=evidence.seed)
    for timing in timings:
        rows = timing.applied(rows, seed=evidence.seed)
    return rows


def _no_runs(frame: Frame, rules: Sequence[Rule]) -> Row:
    """Every suite run has a grade for instrumentation, so that row says that there are none."""
    check = Check(frame, next(rule for rule in rules if rule.metric == INSTRUMENTATION))
    return check.unmeasured(check.scope)


def _is_idle(check: Check) -> bool:
    """Whether the rule gets no row: a default, or a `min: 0` that lifts one, with no grades."""
    rule, candidate = check.rule, check.candidate
    if rule.is_default_floor:
        return not candidate.is_due[check.scope].any()
    is_waiver = rule.metric in ATOMIC_METRICS and (rule.kind, rule.threshold) == ("min", 0)
    return is_waiver and not candidate.measured[check.scope].any()


def _exempt(frame: Frame, default: Rule, rules: Sequence[Rule]) -> Ints:
    """The tasks for which a gate gives the metric another `min`. Elsewhere the default holds."""
    tasks = [np.empty(0, dtype=np.intp)]
    for rule in rules:
        is_same = (rule.metric, rule.kind, rule.scope.origin) == (default.metric, "min", "suite")
        if is_same and not (rule.is_default or rule.mistake):
            members = frame.members(rule.scope)
            if rule.scope.each in (None, "task"):
                tasks.append(members)
            else:
                tasks += [part for _, part in frame.cohorts(rule.scope, members)]
    return np.concatenate(tasks)


def _held_for_its_judge(row: Row) -> Row:
    return row.held(UntrustedJudge()) if row.rule.distrust and row.verdict != "block" else row


def _urgency(row: Row) -> int:
    if row.verdict == "pass":
        return 5
    if row.verdict == "block" and row.rule.is_atomic:
        return 0
    return (1 if row.verdict == "block" else 3) + (row.part == ALL)
