"""All that a verdict rests on, as plain data. Stored, it gives the same verdict at any time."""

from typing import Literal

from msgspec import Struct, field

from evalhouse.analyse.pairing.selection import Cohort, Origin


class Scope(Struct, frozen=True):
    """The tasks, or production runs, that are in all of `cohorts` and are `task` if it is given."""

    origin: Origin = "suite"
    cohorts: tuple[Cohort, ...] = ()
    task: str | None = None
    each: str | None = None
    """Splits the scope: `task`, `cohort` for all cohorts, or the name of one."""

    @property
    def is_by_task(self) -> bool:
        return self.task is not None or self.each == "task"


class Rule(Struct, frozen=True, kw_only=True):
    """One condition of a gate, with what was known of its metric."""

    metric: str
    kind: Literal["min", "max", "margin", "no_drop"]
    threshold: int | float
    """A whole number is still one after it was stored, and so is printed as it was."""
    better: Literal["higher", "lower"] | None
    scope: Scope = Scope()
    is_relative: bool = False
    is_default: bool = False
    bounds: tuple[float, float] | None = None
    """Set for a rate."""
    floor: float | None = None
    ceiling: float | None = None
    """With `floor`, the most extreme values that a missing one could have had."""
    judge_version: str | None = None
    distrust: str | None = None
    """Why the judge or the model behind the metric may not pass a release."""
    mistake: str | None = None
    """Why the gate cannot be applied as it is written."""
    window: str | None = None
    """Set for a rule that is judged in time: how much of the latest data counts, such as 7d."""
    counts_gaps: bool = False
    """Whether a default floor also answers for the attempts that are absent."""
    is_fixed_suite: bool = False
    """Whether a margin asks about these very tasks, and not about tasks like them."""

    @property
    def is_comparison(self) -> bool:
        return self.kind in ("margin", "no_drop")

    @property
    def is_atomic(self) -> bool:
        """Whether one failed run is enough to block."""
        return bool(self.bounds) and (self.kind, self.threshold) in (("min", 1), ("max", 0))

    @property
    def is_default_floor(self) -> bool:
        """Whether this is one of the rules by which a single violation blocks."""
        return self.is_default and self.kind == "min"


class Column(Struct, frozen=True):
    """One metric's entry for each run of a `Side`."""

    values: bytes
    """Little-endian doubles, NaN where there is no value."""
    is_attempted: bytes
    is_left_out: bytes = b""
    """Whether the judge's random sample left the run out. Empty if it left out none."""


class Side(Struct, frozen=True, kw_only=True):
    """The baseline's or the candidate's runs of one origin, in the order of their ids."""

    version: str
    origin: Origin
    run_ids: list[str]
    task_ids: list[str]
    """A run without a task is a task of its own."""
    units: list[str]
    """The cluster or conversation: what is independent of the others."""
    trials: list[str | None]
    is_named: list[bool]
    """Whether the task has an explicit id, so that another version can be expected to run it."""
    has_crashed: list[bool]
    unfinished: list[int] = []
    """In production, the places of the runs that have settled and whose trace is incomplete."""
    cohorts: list[tuple[Cohort, list[int]]]
    columns: dict[str, Column]
    times: bytes = b""
    """In production, when each run started, as little-endian doubles. See `periods.period`."""


class Task(Struct, frozen=True, array_like=True):
    """A task that is in tasks/ now."""

    task_id: str
    version: str
    cluster_id: str | None
    cohorts: list[Cohort]


class Stray(Struct, frozen=True, array_like=True):
    """A run that breaks the policy, and is none of the candidate's judged runs."""

    kind: Literal["orphaned", "superseded", "retired", "replaced", "production"]
    run_id: str


class RetiredTask(Struct, frozen=True, array_like=True):
    """Both sides' means of a gated metric on a task that has left tasks/."""

    task_id: str
    metric: str
    before: float | None
    after: float
    cohorts: list[Cohort]


class RetriedTask(Struct, frozen=True, array_like=True):
    """What second chances added to each side's mean on a task. See `retries`."""

    task_id: str
    metric: str
    baseline_gain: float
    gain: float
    cohorts: list[Cohort]


class Score(Struct, frozen=True, array_like=True):
    """Another value of a metric for the run or task with the id `key`."""

    key: str
    metric: str
    value: float


class Unjudged(Struct, frozen=True, kw_only=True):
    """What lies outside the candidate's judged runs, and can still keep it from passing."""

    violations: list[Stray] = []
    retired_tasks: list[RetiredTask] = []
    retried_tasks: list[RetriedTask] = []
    unreadable_files: list[str] = []
    """Those with a rejected trace record that could fill a gap, or that names an attempt."""
    orphans: int = 0
    """The orphaned runs, if the suite has a gap that one could fill, or one failed after it."""
    production_gaps: int = 0
    """Rejected trace records that may be the candidate's production runs."""
    outdone_runs: list[str] = []
    """The candidate's suite runs that its latest sitting has repeated."""
    former_baseline: list[Score] = []
    """By task: the baseline's means before it got worse."""
    superseded_scores: list[Score] = []
    """By production run: the values of the attempts before it under the same id."""
    usual_nameless: list[str] = []
    """Of the production runs without a version, as many as were usual before the candidate."""
    late_metrics: list[str] = []
    """Those gated in production whose values may come long after their runs."""


class Evidence(Struct, frozen=True, kw_only=True):
    """The rules, the tasks and the runs behind the verdict on one pair of versions."""

    baseline: str | None
    candidate: str
    rules: list[Rule]
    seed: int
    task_order: list[str] = []
    """Set once an erasure has replaced ids: all task ids in their former order, for resampling."""
    grader_versions: dict[str, str]
    tasks: list[Task]
    sides: list[Side]
    """Also, under the version `unknown`, the production runs that may be the candidate's."""
    refused_task_files: list[str] = []
    """Those with a record that was not loaded."""
    unwatched_cohorts: list[str] = []
    """Those that a rule splits by only if it names them."""
    unjudged: Unjudged = field(default_factory=Unjudged)

    def rules_on(self, origin: Origin) -> list[Rule]:
        return [rule for rule in self.rules if rule.scope.origin == origin]

    def side(self, version: str | None, origin: Origin) -> Side | None:
        return next((s for s in self.sides if (s.version, s.origin) == (version, origin)), None)
