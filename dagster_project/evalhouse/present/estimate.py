"""An estimate of a metric, and its words, for any page that shows one."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalhouse.analyse.gates.scorecard import Row
from evalhouse.analyse.gates.wording import part_text
from evalhouse.analyse.pairing.selection import Cohort
from evalhouse.core.text import counted
from evalhouse.present.measures import Measure, hundredths


@dataclass(frozen=True, slots=True, kw_only=True)
class Estimate:
    """A metric's change between two versions, or its level in one, with a 95% interval.

    `low` and `high` lie around the change from `before`, or without one around `after`.

    Attributes:
        cohorts: It covers the runs that are in all of these.
        size: Tasks for a change in the suite, and otherwise runs.
        baseline_size: For a change in production, the runs on the other side, if known.
        word: better, worse, up or down if the interval excludes zero, and otherwise empty.
        period: For a change in production, a sentence on when the two sides ran.
        gate: The gate's row that it comes from, if any.
    """

    measure: Measure
    origin: str
    cohorts: tuple[Cohort, ...]
    size: int
    baseline_size: int | None = None
    before: float | None = None
    after: float
    low: float | None
    high: float | None
    word: str = ""
    period: str = ""
    gate: Row | None = None

    @property
    def value(self) -> float:
        return self.after - (self.before or 0)

    @property
    def key(self) -> tuple[str, str, tuple[Cohort, ...]]:
        return self.measure.name, self.origin, self.cohorts

    @property
    def place(self) -> str:
        return place_text(self.cohorts)

    @property
    def is_relative(self) -> bool:
        """Whether the change is shown as a share of the baseline, so that units can be compared."""
        return not self.measure.is_rate and bool(self.before)

    @property
    def margin(self) -> float | None:
        """The change at which the gate's margin is used up."""
        if not self.gate or (rule := self.gate.rule).kind != "margin":
            return None
        size = rule.threshold * (abs(self.before or 0) if rule.is_relative else 1)
        return -size if rule.better == "higher" else size

    def scaled(self, amount: float) -> float:
        return amount / abs(self.before or 1) if self.is_relative else amount

    def text(self, amount: float) -> str:
        if self.before is None:
            return self.measure.level(amount)
        if self.is_relative:
            return f"{hundredths(self.scaled(amount), signed=True)}%"
        return self.measure.change(amount)

    @property
    def value_text(self) -> str:
        return self.text(self.value)

    @property
    def interval_text(self) -> str:
        if self.low is None or self.high is None:
            return "too few for an interval"
        return f"{self.text(self.low).removesuffix(' pts')} to {self.text(self.high)}"

    @property
    def levels_text(self) -> str:
        return " → ".join(self.measure.level(v) for v in (self.before, self.after) if v is not None)

    @property
    def sentence(self) -> str:
        return f"{self.levels_text} on {self.size_text}: {self.value_text} ({self.interval_text})."

    @property
    def size_text(self) -> str:
        is_paired = self.before is not None and self.origin == "suite"
        against = "" if self.baseline_size is None else f" against {self.baseline_size:,}"
        return counted(self.size, "task" if is_paired else "run") + against


def place_text(cohorts: Sequence[Cohort]) -> str:
    """Words for the runs that are in all of these cohorts. Empty for all runs."""
    match cohorts:
        case []:
            return ""
        case [*_, ("each", kind)]:
            return f"in further {kind}s"
        case [("task", task_id)]:
            return f"on task {task_id}"
        case [(name, value)]:
            return f"where {name} is {value}"
    return f"for {', '.join(map(part_text, cohorts))}"
