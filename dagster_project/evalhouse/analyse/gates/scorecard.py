"""The result of judging a release, for whatever prints or stores it."""

from dataclasses import dataclass, field, replace

from evalhouse.analyse.gates.causes import Cause, Doubt
from evalhouse.analyse.gates.evidence import Rule
from evalhouse.analyse.gates.ledger import Ledger
from evalhouse.analyse.gates.log import Entry
from evalhouse.analyse.gates.policy import measures_success
from evalhouse.analyse.gates.repeats import Repeats
from evalhouse.analyse.pairing.selection import ALL, Cohort
from evalhouse.analyse.periods.period import Periods
from evalhouse.analyse.stats.gate import Verdict, strictest

Pair = tuple[str | None, str]
"""A baseline, if there is one, and a candidate."""


@dataclass(frozen=True)
class Missing:
    """The evidence that a row should have had."""

    skipped_tasks: int = 0
    """Planned tasks that the candidate did not run."""
    ungraded_runs: int = 0
    """Trials of the other planned tasks that are absent or have no value."""
    baseline_gaps: int = 0
    """The same on the baseline's side."""
    crashed_runs: int = 0
    """The candidate's crashes. They are failures, and gaps only where no worst value is known."""
    unpaired_tasks: int = 0
    """Tasks that a comparison leaves out, since they are not planned and one side lacks them."""
    unreadable_records: int = 0
    """In production: rejected records, each of which may be a run of the candidate."""

    @property
    def has_gaps(self) -> bool:
        gaps = self.skipped_tasks, self.ungraded_runs, self.baseline_gaps, self.unreadable_records
        return any(gaps)


@dataclass(frozen=True, kw_only=True)
class Row:
    """One rule's verdict on its whole scope, or on a cohort or task of it."""

    rule: Rule
    part: Cohort = ALL
    """A cohort and its value, `task` and an id, or `each` and what was split for a summary."""
    verdict: Verdict
    cause: Cause | None
    """None on a row that exists only to carry a doubt."""
    doubts: tuple[Doubt, ...] = ()
    tasks: int = 0
    """Tasks that were measured, on both sides for a comparison. Runs, in production."""
    baseline_mean: float | None = None
    candidate_mean: float | None = None
    delta: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    """Around `delta` for a comparison, else around `candidate_mean`. Gaps are left out."""
    worst_case: float | None = None
    best_case: float | None = None
    """The same estimate with the gaps filled against the candidate, and in its favour."""
    more_tasks_needed: int | None = None
    repeats: Repeats | None = None
    """Set on a margin on a fixed suite."""
    detectable_drop: int | float | None = None
    missing: Missing = Missing()
    failed_runs: tuple[str, ...] = ()
    """The candidate's runs that make an atomic gate block."""
    periods: Periods | None = None
    """In production, when the runs ran. Only the first row of a rule has them."""

    @property
    def cohorts(self) -> tuple[Cohort, ...]:
        """All that narrows the row: its gate's cohorts and task, then its own part."""
        scope = self.rule.scope
        task = [("task", scope.task)] if scope.task else []
        return (*scope.cohorts, *task, *([] if self.part == ALL else [self.part]))

    def held(self, doubt: Doubt) -> "Row":
        """The row with one more doubt, which turns a pass into a review."""
        verdict = strictest([self.verdict, "review"])
        return replace(self, verdict=verdict, doubts=(*self.doubts, doubt))


@dataclass(frozen=True)
class Failure:
    """A run of the candidate that fails an atomic gate, and the step that shows it."""

    metric: str
    run_id: str
    task_id: str | None
    grader: str | None
    evidence_span_id: str | None
    reason: str | None


@dataclass(frozen=True)
class Confounder:
    """Something besides the agent's version that differs between the two sides."""

    name: str
    baseline: str
    candidate: str

    def __str__(self) -> str:
        return f"{self.name}: {self.baseline} → {self.candidate}"


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What the gates found on a pair of versions."""

    baseline: str | None
    candidate: str
    rows: list[Row]
    """Atomic failures, then cohorts and tasks that hold the release, then the rest."""
    failures: list[Failure] = field(default_factory=list)
    """The first few for each row and grader."""
    confounders: list[Confounder] = field(default_factory=list)
    set_apart: list[str] = field(default_factory=list)
    """Sentences on the runs that newer ones replaced, and on the tasks that were edited."""
    notes: list[str] = field(default_factory=list)
    ledger: Ledger = field(default_factory=Ledger)
    broken_tasks: list[str] = field(default_factory=list)
    """Those that the baseline always passed, and the candidate always fails."""

    @property
    def verdict(self) -> Verdict:
        return strictest([row.verdict for row in self.rows])

    @property
    def checks_success(self) -> bool:
        """Whether any gate looks at how well the agent did its work."""
        return any(measures_success(row.rule.metric) for row in self.rows)

    @property
    def repeats(self) -> list[Repeats]:
        return [row.repeats for row in self.rows if row.repeats]

    @property
    def can_be_baseline(self) -> bool:
        """Whether the candidate has trials enough for later versions to be judged against it."""
        return all(each.can_be_baseline for each in self.repeats)

    def failures_of(self, row: Row) -> list[Failure]:
        runs = set(row.failed_runs)
        return [f for f in self.failures if f.metric == row.rule.metric and f.run_id in runs]


@dataclass(frozen=True, kw_only=True)
class Scorecard(Findings):
    """Findings with the decision that was recorded on them."""

    decision: Entry
    resolution: Entry | None
    """A person's word on this very evidence, if the gates asked for review."""

    @property
    def verdict(self) -> Verdict:
        return (self.resolution or self.decision).verdict
