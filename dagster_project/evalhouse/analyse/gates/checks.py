"""A rule with the samples that it is applied to, and the rows that all kinds of rule share."""

from collections.abc import Iterable, Iterator
from itertools import islice

from evalhouse.analyse.gates.causes import AllClear, Lack, Overflow, UnknownName, Unmeasured, Worst
from evalhouse.analyse.gates.evidence import Rule
from evalhouse.analyse.gates.frame import Frame
from evalhouse.analyse.gates.samples import Sample, planned
from evalhouse.analyse.gates.scorecard import Missing, Row
from evalhouse.analyse.pairing.selection import ALL, Cohort
from evalhouse.core.arrays import Ints, Mask

MOST_PART_ROWS = 20
"""A gate on each task of a large suite must not bury the other gates."""


class Check:
    """One rule, with both sides' values of its metric. `members` are numbers of tasks.

    `exempt` tasks answer to another gate, or are runs outside the rule's period. For a default
    floor, `owed` ones must have a run.
    """

    def __init__(
        self, frame: Frame, rule: Rule, *, exempt: Ints | None = None, owed: Mask | None = None
    ) -> None:
        self.frame, self.rule = frame, rule
        self.baseline = Sample(frame, frame.baseline, rule)
        self.candidate = Sample(frame, frame.candidate, rule)
        self.scope = frame.members(rule.scope)
        if exempt is not None:
            self.scope = self.scope[frame.count(exempt)[self.scope] == 0]
        is_owed = planned(frame, rule, self.baseline, self.candidate)
        if owed is not None:
            is_owed = is_owed | (owed & ~self.candidate.has_run)
        self._is_planned = is_owed & ~self.candidate.is_left_out

    def planned(self, members: Ints) -> Ints:
        return members[self._is_planned[members]]

    def cohorts(self) -> Iterator[tuple[Cohort, Ints]]:
        return self.frame.cohorts(self.rule.scope, self.scope)

    def missing(self, members: Ints) -> Missing:
        before, after, due = self.baseline, self.candidate, self.planned(members)
        has_run, is_unreadable = after.has_run[due], self.frame.is_unreadable[due]
        baseline_gaps = unpaired = 0
        if self.rule.is_comparison and self.rule.scope.origin == "production":
            baseline_gaps = before.gaps[members[before.is_due[members]]].sum()
        elif self.rule.is_comparison:
            baseline_gaps = before.gaps[due].sum()
            others = members[~self._is_planned[members] & (self.frame.baseline is not None)]
            unpaired = (before.measured[others] + after.measured[others] > 0).sum()
        return Missing(
            skipped_tasks=int((~has_run & ~is_unreadable).sum()),
            unreadable_records=int(is_unreadable.sum()),
            ungraded_runs=int(after.gaps[due[has_run]].sum()),
            baseline_gaps=int(baseline_gaps),
            crashed_runs=int(after.crashed[due].sum()),
            unpaired_tasks=int(unpaired),
        )

    def unmeasured(self, members: Ints, part: Cohort = ALL) -> Row:
        """The row of a gate that has nothing to measure. It never passes."""
        cause, missing = self._why_unmeasured(members), self.missing(members)
        return Row(rule=self.rule, part=part, verdict="review", cause=cause, missing=missing)

    def _why_unmeasured(self, members: Ints) -> Unmeasured | UnknownName:
        rule, frame = self.rule, self.frame
        if frame.candidate is None:
            return Unmeasured(Lack.CANDIDATE_RUNS)
        is_measured = self.baseline.measured.any() or self.candidate.measured.any()
        if rule.kind == "no_drop" and not is_measured:
            return Unmeasured(Lack.SUCCESS)
        if rule.is_comparison and frame.baseline is None:
            return Unmeasured(Lack.BASELINE_RUNS)
        if unknown := frame.unknown_name(rule.scope):
            return UnknownName(unknown)
        if not self.candidate.measured[members].any():
            is_ungraded = rule.metric == "grade.task" and not self.candidate.is_attempted.any()
            return Unmeasured(Lack.GRADED_TASKS if is_ungraded else Lack.VALUES)
        if rule.judge_version:
            return Unmeasured(Lack.SHARED_JUDGE)
        return Unmeasured(Lack.PAIRS if rule.is_comparison else Lack.TRIALS)

    def part_rows(
        self, holding: Iterable[Row], count: int, *, total: int, worst: Worst | None = None
    ) -> list[Row]:
        """Rows for the `count` cohorts or tasks that hold the release, or one for all `total`.

        `holding` gives those that block first, and is read only as far as needed.
        """
        rows = list(islice(holding, MOST_PART_ROWS + 1))
        if 0 < count <= MOST_PART_ROWS:
            return rows
        summary = Row(
            rule=self.rule,
            part=("each", self.rule.scope.each or ""),
            verdict=rows.pop().verdict if rows else "pass",
            cause=Overflow(count - MOST_PART_ROWS) if count else AllClear(total, worst),
            tasks=int((self.candidate.measured[self.scope] > 0).sum()),
        )
        return [*rows, summary]


def blocks_first(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: row.verdict != "block")
