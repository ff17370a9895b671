"""The ledger: the suite attempts that a candidate owed, and what became of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evalhouse.analyse.gates.evidence import Rule
from evalhouse.analyse.gates.frame import Frame
from evalhouse.core.arrays import Mask


@dataclass(frozen=True)
class Ledger:
    """Counts of attempts. `unjudged` explains the last four, none of which is among the found."""

    expected: int = 0
    found: int = 0
    unreadable: int = 0
    orphaned: int = 0
    superseded: int = 0
    retired: int = 0


def owed_tasks(frame: Frame, rules: Sequence[Rule]) -> Mask:
    """The tasks that the candidate should have run: those in tasks/, and the baseline's.

    Where every suite gate is on a set, cohort or task, only their tasks are owed.
    """
    is_owed = frame.is_current | (
        frame.is_named & (frame.count(frame.tasks_run_by(frame.baseline)) > 0)
    )
    gates = [rule for rule in rules if rule.scope.origin == "suite" and not rule.is_default]
    if gates:
        is_owed &= frame.count(np.concatenate([frame.members(g.scope) for g in gates])) > 0
    return is_owed


def count_attempts(frame: Frame, rules: Sequence[Rule]) -> Ledger:
    """The attempts expected and found. A version without suite runs is expected to have none."""
    if frame.candidate is None:
        return Ledger()
    found = frame.count(frame.tasks_run_by(frame.candidate))
    skipped = int((owed_tasks(frame, rules) & (found == 0)).sum())
    absent = int(frame.absent_trials[frame.candidate.version].sum())
    trials = len(set(frame.candidate.trials) - {None})
    usual = min(max(trials, 1), int(np.median(found[found > 0])))
    return Ledger(expected=int(found.sum()) + absent + skipped * usual, found=int(found.sum()))


def has_room(frame: Frame, rules: Sequence[Rule]) -> bool:
    """Whether a lost record could fill a gap: an attempt is absent, or a task has fewer runs.

    Nightly repeats reuse their trial numbers, so only the second shows that a night lost one.
    """
    ledger, runs = count_attempts(frame, rules), frame.count(frame.tasks_run_by(frame.candidate))
    return ledger.found < ledger.expected or len(np.unique(runs[frame.is_named & (runs > 0)])) > 1
