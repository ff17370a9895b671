"""A rule with the samples that it is applied to, and the rows that all kinds of rule share."""

from collections.abc import Iterable, Iterator
from itertools import islice

from evalhouse.analyse.gates.evidence import Rule
from evalhouse.analyse.gates.frame import Frame
from evalhouse.analyse.gates.samples import Sample, planned
from evalhouse.analyse.gates.scorecard import Missing, Row
from evalhouse.analyse.gates.wording import missing_text, sentences
from evalhouse.analyse.pairing.selection import ALL, Cohort
from evalhouse.core.arrays import Ints

MOST_PART_ROWS = 20
"""A gate on each task of a large suite must not bury the other gates."""

UNBOUNDED = "Give the gate a `cap`, the most that a run can score, to bound what is missing."
_SUITE_HINT = " Give its runs a task_id, or give the gates `origin: production`."
_TASK_HINT = " Give the tasks in tasks/ an `ideal` or a contract, or gate on an outcome."


class Check:
    def __init__(self, frame: Frame, rule: Rule, *, exempt: Ints | None = None) -> None:
        self.frame, self.rule = frame, rule
        self.baseline = Sample(frame, frame.baseline, rule)
        self.candidate = Sample(frame, frame.candidate, rule)
        self.scope = frame.members(rule.scope)
        if exempt is not None:
            self.scope = self.scope[frame.count(exempt)[self.scope] == 0]
        is_owed = planned(frame, rule, self.baseline, self.candidate)
        self._is_planned = is_owed & ~self.candidate.is_left_out

    def planned(self, members: Ints) -> Ints:
        return members[self._is_planned[members]]

    def cohorts(self) -> Iterator[tuple[Cohort, Ints]]:
        return self.frame.cohorts(self.rule.scope, self.scope)

    def missing(self, members: Ints) -> Missing:
        before, after, due = self.baseline, self.candidate, self.planned(members)
        has_run = after.has_run[due]
        baseline_gaps = unpaired = 0
        if self.rule.is_comparison and self.rule.scope.origin == "production":
            baseline_gaps = before.gaps[members[before.is_due[members]]].sum()
        elif self.rule.is_comparison:
            baseline_gaps = before.gaps[due].sum()
            others = members[~self._is_planned[members]]
            unpaired = (before.measured[others] + after.measured[others] > 0).sum()
        return Missing(
            skipped_tasks=int((~has_run).sum()),
            ungraded_runs=int(after.gaps[due[has_run]].sum()),
            baseline_gaps=int(baseline_gaps),
            crashed_runs=int(after.crashed[due].sum()),
            unpaired_tasks=int(unpaired),
        )

    def unmeasured(self, members: Ints, part: Cohort = ALL) -> Row:
        """A gate with nothing to measure never passes."""
        rule, frame, missing = self.rule, self.frame, self.missing(members)
        origin = "suite" if rule.scope.origin == "suite" else "settled production"
        if frame.candidate is None:
            why = f"The candidate has no {origin} runs."
            why += _SUITE_HINT if rule.scope.origin == "suite" else ""
        elif rule.is_comparison and frame.baseline is None:
            why = f"A comparison needs a baseline with {origin} runs."
        elif unknown := frame.unknown_name(rule.scope):
            why = unknown
        elif not self.candidate.measured[members].any():
            why = f"No run of the candidate has {rule.metric} here."
            is_ungraded = rule.metric == "grade.task" and not self.candidate.is_attempted.any()
            why += _TASK_HINT if is_ungraded else ""
        elif rule.judge_version:
            why = f"Both sides need {rule.metric} from one judge. Run `evalhouse judge`."
        elif rule.is_comparison:
            why = f"Nothing here has {rule.metric} on both sides."
        else:
            why = f"No task has enough trials for {rule.metric}."
        reason = sentences("Nothing to measure.", why, missing_text(missing))
        return Row(rule=rule, part=part, verdict="review", reason=reason, missing=missing)

    def part_rows(self, holding: Iterable[Row], count: int, *, all_clear: str) -> list[Row]:
        """Rows for the `count` cohorts or tasks that hold the release, or one that clears all.

        `holding` gives those that block first, and is read only as far as needed.
        """
        rows = list(islice(holding, MOST_PART_ROWS + 1))
        if 0 < count <= MOST_PART_ROWS:
            return rows
        summary = Row(
            rule=self.rule,
            part=("each", self.rule.scope.each or ""),
            verdict=rows.pop().verdict if rows else "pass",
            reason=f"{count - MOST_PART_ROWS:,} more do not pass." if count else all_clear,
            tasks=int((self.candidate.measured[self.scope] > 0).sum()),
        )
        return [*rows, summary]


def blocks_first(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: row.verdict != "block")
