"""A metric's change between two versions, or its level in one, from any table that holds it."""

from dataclasses import dataclass

from evalhouse.analyse.deltas.comparison import compare_versions, verdict_in_a_word
from evalhouse.core.config.release import Release
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.storage.connections import Connection
from evalhouse.core.text import counted
from evalhouse.present.report.measures import Measure, Measures, hundredths
from evalhouse.present.report.rows import Record, records
from evalhouse.present.report.verdict import Ruling, place

_LEVELS = """
from eval_aggregates
where agent_version = $version and cohort != 'day' and mean is not null
"""


@dataclass(frozen=True, slots=True, kw_only=True)
class Estimate:
    """`low` and `high` lie around the change from `before`, or without one around `after`.

    Attributes:
        size: Tasks for a change in the suite, and otherwise runs.
        word: better, worse, up or down if the interval excludes zero, and otherwise empty.
        gate: The row of `release_scorecard` that it comes from.
    """

    measure: Measure
    origin: str
    cohort: str
    cohort_value: str
    size: int
    before: float | None = None
    after: float
    low: float | None
    high: float | None
    word: str = ""
    gate: Record | None = None

    @property
    def value(self) -> float:
        return self.after - (self.before or 0)

    @property
    def key(self) -> tuple[str, ...]:
        return self.measure.name, self.origin, self.cohort, self.cohort_value

    @property
    def place(self) -> str:
        return place({"cohort": self.cohort, "cohort_value": self.cohort_value, "origin": "suite"})

    @property
    def is_relative(self) -> bool:
        """Changes in different units become comparable as shares of the baseline's value."""
        return not self.measure.is_rate and bool(self.before)

    @property
    def margin(self) -> float | None:
        """The change at which the gate's margin is used up."""
        if not (gate := self.gate) or gate["rule"] != "margin":
            return None
        size: float = gate["threshold"] * (abs(self.before or 0) if gate["is_relative"] else 1)
        return -size if gate["better"] == "higher" else size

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
    def gate_reason(self) -> str:
        """The gate's reason, with its first sentence, the figures, in the report's units."""
        meaning = self.gate["reason"].partition(". ")[2] if self.gate else ""
        change = f"{self.value_text} ({self.interval_text})"
        return f"{self.levels_text} on {self.size_text}: {change}. {meaning}"

    @property
    def size_text(self) -> str:
        is_paired = self.before is not None and self.origin == "suite"
        return counted(self.size, "task" if is_paired else "run")


def estimates(
    db: Connection, ruling: Ruling, measures: Measures, release: Release
) -> list[Estimate]:
    """The changes from the baseline. If there is none to compare with, the candidate's levels."""
    if found := changes(db, ruling.baseline, ruling.candidate, measures, release):
        return found
    rows = records(db, _LEVELS, version=ruling.candidate)
    levels = [_estimate(row, measures, size=row["measured"], after=row["mean"]) for row in rows]
    return _in_order(levels, measures)


def gated_changes(ruling: Ruling, measures: Measures) -> list[Estimate]:
    """As the gates saw them: they count a crash as a failure, which `paired_deltas` does not."""
    return [
        _change(gate | {"direction": gate["better"]}, measures, gate=gate)
        for gate in ruling.gates
        if gate["delta"] is not None
    ]


def changes(
    db: Connection, baseline: str | None, candidate: str, measures: Measures, release: Release
) -> list[Estimate]:
    if baseline is None:
        return []
    try:
        rows = compare_versions(db, baseline, candidate, release)
    except EvalhouseError:  # the two have nothing in common, which the gaps report
        return []
    return _in_order([_change(row, measures) for row in rows if row["delta"] is not None], measures)


def _in_order(found: list[Estimate], measures: Measures) -> list[Estimate]:
    return sorted(
        found, key=lambda e: (e.origin != "suite", measures.rank(e.measure.name), e.key[2:])
    )


def _change(row: Record, measures: Measures, gate: Record | None = None) -> Estimate:
    return _estimate(
        row,
        measures,
        size=row["candidate_runs"] if row["tasks"] is None else row["tasks"],
        before=row["baseline_mean"],
        after=row["candidate_mean"],
        word=verdict_in_a_word(row),
        gate=gate,
    )


def _estimate(
    row: Record,
    measures: Measures,
    *,
    size: int,
    after: float,
    before: float | None = None,
    word: str = "",
    gate: Record | None = None,
) -> Estimate:
    return Estimate(
        measure=measures[row["metric"]],
        origin=row["origin"],
        cohort=row["cohort"],
        cohort_value=row["cohort_value"],
        size=size,
        before=before,
        after=after,
        low=row["ci_low"],
        high=row["ci_high"],
        word=word,
        gate=gate,
    )
