"""`eval_aggregates`: each version's metrics by cohort, with intervals and denominators."""

from collections.abc import Iterator, Mapping
from typing import Any

from evalhouse.analyse.deltas.summaries import Measurement
from evalhouse.analyse.deltas.tables import Cell
from evalhouse.analyse.metrics import Metric
from evalhouse.analyse.pairing.selection import DAY, Cohort, PopulationKey

ClosedDays = Mapping[str, Mapping[str, dict[str, Any]]]
"""The stored rows, by day and metric, of a population's days that have no touched run."""
Sizes = Mapping[Cohort, tuple[int, int]]
"""How many runs each cohort has, and how many of them crashed."""


class Aggregation:
    """One population's rows. A closed day's are taken as they were stored."""

    def __init__(self, population: PopulationKey, sizes: Sizes, closed_days: ClosedDays) -> None:
        self.population = population
        self.computed_days: set[str] = set()
        self._sizes, self._closed_days = sizes, closed_days

    def cells(self, metric: Metric, measurement: Measurement | None) -> Iterator[Cell]:
        """The metric's rows, given its measurement by the most preferred scorer that has one."""
        if measurement is None:
            return
        origin, version = self.population
        due = {}
        for (cohort, value), (runs, crashed) in self._sizes.items():
            shared = {
                "agent_version": version,
                "origin": origin,
                "cohort": cohort,
                "cohort_value": value,
                "scorer_version": measurement.scorer_version,
                "direction": metric.direction,
                "runs": runs,
                "crashed": crashed,
            }
            if cohort == DAY:
                facts = shared | {"measured": measurement.measured((cohort, value))}
                if rows := self._stored(value, measurement.names, facts):
                    yield from (Cell(row, None) for row in rows)
                    continue
                self.computed_days.add(value)
            due[cohort, value] = shared
        for each, (name, count, statistic) in measurement.summaries(list(due)):
            mean = statistic.estimate if statistic else None
            yield Cell(due[each] | {"metric": name, "measured": count, "mean": mean}, statistic)

    def _stored(self, day: str, names: list[str], facts: dict[str, Any]) -> list[dict[str, Any]]:
        """A closed day's rows, if they still hold.

        They do not once a run has left the day, or once other days have changed which judge is
        shown, which k are reported or whether crashes count as failures. Each shows in the rows.
        """
        stored = self._closed_days.get(day, {})
        if all(name in stored for name in names) and facts.items() <= stored[names[0]].items():
            return [stored[name] for name in names]
        return []
