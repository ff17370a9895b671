"""`eval_aggregates`: each version's metrics by cohort, with intervals and denominators."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from evalhouse.analyse.deltas.summaries import pass_summaries, summaries
from evalhouse.analyse.deltas.tables import Cell
from evalhouse.analyse.metrics import Metric
from evalhouse.analyse.pairing.populations import Population, Scores, preferred
from evalhouse.analyse.pairing.quantities import Quantity, mean_and_quantiles, pass_chances
from evalhouse.analyse.pairing.runs import Runs
from evalhouse.analyse.pairing.selection import DAY

ClosedDays = Mapping[str, Mapping[str, dict[str, Any]]]
"""The stored rows, by day and metric, of a population's days that have no touched run."""


class Aggregation:
    """One population's rows. A closed day's are taken as they were stored."""

    def __init__(self, runs: Runs, population: Population, closed_days: ClosedDays) -> None:
        self.population = population
        self.computed_days: set[str] = set()
        self._closed_days = closed_days
        self._crashed = {
            cohort: int(np.count_nonzero(runs.has_crashed[members]))
            for cohort, members in population.cohorts.items()
        }

    def cells(self, metric: Metric, options: list[Scores]) -> Iterator[Cell]:
        """The metric's rows, by the most preferred scorer that scored this population."""
        population = self.population
        if not (scores := preferred(options, [population])):
            return
        chances = self._pass_chances(metric, scores)
        names = [quantity.name for quantity in [*mean_and_quantiles(metric), *chances]]
        for (cohort, value), members in population.cohorts.items():
            measured = scores.measured(members)
            shared = {
                "agent_version": population.version,
                "origin": population.origin,
                "cohort": cohort,
                "cohort_value": value,
                "scorer_version": scores.scorer_version,
                "direction": metric.direction,
                "runs": len(members),
                "crashed": self._crashed[cohort, value],
            }
            if cohort == DAY:
                if rows := self._stored(value, names, shared | {"measured": len(measured)}):
                    yield from (Cell(row, None) for row in rows)
                    continue
                self.computed_days.add(value)
            found = list(summaries(population, measured, metric, scores))
            if chances:
                found += pass_summaries(population, measured, chances, scores)
            for name, count, statistic in found:
                mean = statistic.estimate if statistic else None
                yield Cell(shared | {"metric": name, "measured": count, "mean": mean}, statistic)

    def _pass_chances(self, metric: Metric, scores: Scores) -> list[Quantity]:
        if self.population.origin != "suite" or not metric.has_pass_chances:
            return []
        trials = np.bincount(self.population.task[scores.measured(self.population.runs)])
        return pass_chances(metric, int(trials.max(initial=0)))

    def _stored(self, day: str, names: list[str], facts: dict[str, Any]) -> list[dict[str, Any]]:
        """A closed day's rows, if they still hold.

        They do not once a run has left the day, or once other days have changed which judge is
        shown, which k are reported or whether crashes count as failures. Each shows in the rows.
        """
        stored = self._closed_days.get(day, {})
        if all(name in stored for name in names) and facts.items() <= stored[names[0]].items():
            return [stored[name] for name in names]
        return []
