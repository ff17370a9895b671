"""Why a row has its verdict, as facts. `wording` turns them into sentences.

A row has one `Cause`, from its kind of gate. Each `Doubt` on it keeps it from passing.
"""

from enum import StrEnum, auto

from msgspec import Struct

from evalhouse.analyse.gates.evidence import Stray
from evalhouse.analyse.pairing.selection import Cohort
from evalhouse.analyse.stats.gate import Reason, Verdict


class _Fact(Struct, frozen=True, tag=True):
    """Stored under its class's name, so that it is read back as the same class."""


class Level(_Fact, frozen=True):
    """A `min` or `max` was applied to the candidate's level."""

    verdict: Verdict
    runs: int
    failed_runs: int
    """Counted only where an atomic gate blocks."""
    left_out: int = 0
    """Tasks, or production runs, outside the judge's random sample."""


class Change(_Fact, frozen=True):
    """A margin was applied to the change over many tasks."""

    reason: Reason
    margin: float
    """In the metric's unit, also where the gate gives a percentage."""


class FirstVersion(_Fact, frozen=True):
    """A margin on a fixed suite has no earlier version to compare with, and sets the bar."""


class TaskChange(_Fact, frozen=True):
    """A margin was applied to the change in one task's trials."""

    verdict: Verdict
    trials: int
    is_bounded: bool
    """Whether the candidate's gaps, if it has any, have a worst value."""


class Lack(StrEnum):
    """What a gate needs in order to measure anything, and does not have."""

    CANDIDATE_RUNS = auto()
    BASELINE_RUNS = auto()
    GRADED_TASKS = auto()
    VALUES = auto()
    SHARED_JUDGE = auto()
    PAIRS = auto()
    TRIALS = auto()
    COHORTS = auto()
    SUCCESS = auto()

    @property
    def is_of_baseline(self) -> bool:
        """Whether it is the other side that is lacking, so that the candidate may have a level."""
        return self in (Lack.BASELINE_RUNS, Lack.SHARED_JUDGE, Lack.PAIRS)


class Unmeasured(_Fact, frozen=True):
    """The gate had nothing to measure."""

    lack: Lack


class UnknownName(_Fact, frozen=True):
    """The gate names a task, set or cohort that nothing has."""

    message: str


class Mistaken(_Fact, frozen=True):
    """The gate cannot be applied as it is written. The rule's `mistake` says why."""


class Worst(Struct, frozen=True):
    """The cohort or task that did worst. `before` is given for a comparison."""

    part: Cohort
    tasks: int
    before: float | None
    after: float


class AllClear(_Fact, frozen=True):
    """One row for all of a gate's cohorts or tasks, none of which holds the release."""

    count: int
    worst: Worst | None = None


class Overflow(_Fact, frozen=True):
    """One row for the cohorts or tasks that hold the release and got no row of their own."""

    count: int


class SmallSample(_Fact, frozen=True):
    """The judge's sample is too small to tell on which side of the limit the level lies."""


class UntrustedJudge(_Fact, frozen=True):
    """The judge has not been checked against people well enough. The rule's `distrust` says how."""


class RefusedTasks(_Fact, frozen=True):
    """Some tasks were not loaded, so they were neither asked for nor held to their contracts."""

    files: tuple[str, ...]


class StrayViolations(_Fact, frozen=True):
    """Runs that no gate judges break the policy, and may be the candidate's."""

    runs: tuple[Stray, ...]


class UnreadableRecords(_Fact, frozen=True):
    """These files have rejected records that may be the candidate's suite attempts."""

    files: tuple[str, ...]


class Orphans(_Fact, frozen=True):
    """Runs that lost their task or version could fill a gap, and no task's rules have met them."""

    count: int


class RetiredFailures(_Fact, frozen=True):
    """The gate passes only because these tasks, which the candidate ran, have left tasks/."""

    tasks: tuple[str, ...]


class SecondChances(_Fact, frozen=True):
    """The gate passes only because these tasks were run again after they had failed."""

    tasks: tuple[str, ...]


class LatestSitting(_Fact, frozen=True):
    """The gate holds over all of the candidate's sittings, and not on the latest alone."""


class FallenBaseline(_Fact, frozen=True):
    """The margin holds only because the baseline has got worse."""


class CrashedBaseline(_Fact, frozen=True):
    """The margin holds only because this many of the baseline's runs crashed."""

    count: int


class NarrowBaseline(_Fact, frozen=True):
    """The baseline never ran this many of the tasks, and the candidate does badly on them."""

    count: int


class RetriedInProduction(_Fact, frozen=True):
    """The gate holds only without the attempts that retries under the same ids have hidden."""


class NamelessRuns(_Fact, frozen=True):
    """The gate fails if these production runs, which name no version, are the candidate's."""

    count: int


class AwaitedOutcomes(_Fact, frozen=True):
    """The gate fails if these runs' outcomes, which have not arrived, are bad."""

    count: int


class LatestDay(_Fact, frozen=True):
    """The gate may hold over its window, but clearly fails on the latest day."""

    part: Cohort
    level: float
    runs: int


class OutsidePeriod(_Fact, frozen=True):
    """The gate fails on runs of the candidate that are later than its period, or have no time."""

    part: Cohort
    level: float
    runs: int
    has_times: bool


class NoTimes(_Fact, frozen=True):
    """Too few runs have a time to tell whether the two versions ran in the same period."""


Cause = (
    Level
    | Change
    | FirstVersion
    | TaskChange
    | Unmeasured
    | UnknownName
    | Mistaken
    | AllClear
    | Overflow
)
Doubt = (
    SmallSample
    | UntrustedJudge
    | RefusedTasks
    | LatestDay
    | OutsidePeriod
    | NoTimes
    | StrayViolations
    | UnreadableRecords
    | Orphans
    | RetiredFailures
    | SecondChances
    | LatestSitting
    | FallenBaseline
    | CrashedBaseline
    | NarrowBaseline
    | RetriedInProduction
    | NamelessRuns
    | AwaitedOutcomes
)
