"""From evidence to verdicts. It reads nothing else, so a stored decision can be replayed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalhouse.analyse.gates.checks import Check
from evalhouse.analyse.gates.evidence import Evidence, Rule
from evalhouse.analyse.gates.frame import Frame
from evalhouse.analyse.gates.limits import limit_rows
from evalhouse.analyse.gates.margins import margin_rows
from evalhouse.analyse.gates.policy import ATOMIC_METRICS, INSTRUMENTATION, POLICY
from evalhouse.analyse.gates.scorecard import Row
from evalhouse.analyse.gates.task_margins import task_margin_rows
from evalhouse.analyse.gates.wording import gate_text, sentences
from evalhouse.analyse.pairing.selection import ALL
from evalhouse.analyse.stats.gate import Verdict, strictest
from evalhouse.core.arrays import Ints
from evalhouse.core.text import counted

_GATES_NAMED = 5
_FILES_NAMED = 3


@dataclass(frozen=True)
class Ruling:
    rows: list[Row]

    @property
    def verdict(self) -> Verdict:
        return strictest([row.verdict for row in self.rows])

    @property
    def reason(self) -> str:
        deciding = [gate_text(row) for row in self.rows if row.verdict == self.verdict]
        if self.verdict == "pass":
            return f"Passed {counted(len(deciding), 'check')}."
        more = len(deciding) - _GATES_NAMED
        named = "; ".join(deciding[:_GATES_NAMED]) + (f"; and {more} more" if more > 0 else "")
        return f"{'Failed' if self.verdict == 'block' else 'Undecided'}: {named}."


def rule_on(evidence: Evidence) -> Ruling:
    frames = {
        origin: Frame(evidence, origin) for origin in {rule.scope.origin for rule in evidence.rules}
    }
    rows, pooled = [], []
    for rule in evidence.rules:
        if rule.mistake:
            rows.append(Row(rule=rule, verdict="review", reason=rule.mistake))
            continue
        frame = frames[rule.scope.origin]
        exempt = _exempt(frame, rule, evidence.rules) if rule.is_default_floor else None
        check = Check(frame, rule, exempt=exempt)
        if _is_idle(check):
            continue
        if frame.unknown_name(rule.scope):
            rows.append(check.unmeasured(check.scope))
        elif not rule.is_comparison:
            rows += limit_rows(check, seed=evidence.seed)
        elif rule.scope.is_by_task:
            rows += task_margin_rows(check)
        else:
            pooled.append(check)
    rows += margin_rows(pooled, seed=evidence.seed)
    if not rows:  # Every suite run has this grade, so its row says that there are none.
        check = Check(
            frames["suite"], next(r for r in evidence.rules if r.metric == INSTRUMENTATION)
        )
        rows.append(check.unmeasured(check.scope))
    rows = [_held_for_its_judge(row) for row in rows]
    if evidence.refused_task_files:
        rows = _held_for_refused_tasks(rows, evidence)
    return Ruling(sorted(rows, key=lambda row: (_urgency(row), evidence.rules.index(row.rule))))


def _is_idle(check: Check) -> bool:
    """A default holds only where something grades, and `min: 0` does no more than lift one."""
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
    if not row.rule.distrust or row.verdict == "block":
        return row
    return replace(row, verdict="review", reason=sentences(row.reason, row.rule.distrust))


def _held_for_refused_tasks(rows: list[Row], evidence: Evidence) -> list[Row]:
    """A task that was not loaded is neither asked for nor held to its contract."""
    rule = next(r for r in evidence.rules if r.is_default_floor and r.metric == POLICY)
    row = next((r for r in rows if r.rule == rule), Row(rule=rule, verdict="pass", reason=""))
    why = (
        f"Not all of {', '.join(evidence.refused_task_files[:_FILES_NAMED])} was loaded, so a task "
        "or its contract may be missing. Fix what the table rejected_records names."
    )
    held = replace(
        row, verdict=strictest([row.verdict, "review"]), reason=sentences(row.reason, why)
    )
    return [held, *(other for other in rows if other is not row)]


def _urgency(row: Row) -> int:
    if row.verdict == "pass":
        return 5
    if row.verdict == "block" and row.is_atomic:
        return 0
    return (1 if row.verdict == "block" else 3) + (row.part == ALL)
