"""`eval_aggregates`: each version's metrics by cohort, with intervals and denominators."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from evalhouse.analyse.deltas.summaries import Summary, summaries
from evalhouse.analyse.deltas.tables import Cell
from evalhouse.analyse.deltas.tasks import pass_chances, pass_names, reported_ks
from evalhouse.analyse.metrics import QUANTILES, Metric
from evalhouse.analyse.pairing.runs import Population, Runs, Scores, preferred
from evalhouse.analyse.pairing.selection import DAY
from evalhouse.analyse.stats.means import sample_mean
from evalhouse.core.arrays import Ints

ClosedDays = Mapping[str, Mapping[str, dict[str, Any]]]
"""The stored rows, by day and metric, of a population's days that have no touched run."""


class Aggregation:
    """One population's rows. A closed day's are taken as they were stored."""

    def __init__(self, runs: Runs, population: Population, closed_days: ClosedDays) -> None:
        self.population = population
        self.computed_days: set[str] = set()
        self._runs, self._closed_days = runs, closed_days
        self._crashed = {
            cohort: int(np.count_nonzero(runs.has_crashed[members]))
            for cohort, members in population.cohorts.items()
        }

    def cells(self, metric: Metric, options: list[Scores]) -> Iterator[Cell]:
        """A judge's metric is shown by the most preferred judge version that scored the version."""
        runs, population = self._runs, self.population
        if not (scores := preferred(options, [population])):
            return
        ks = self._ks(metric, scores)
        names = [metric.name, *QUANTILES.get(metric.name, {})]
        names += [name for k in ks for name in pass_names(metric, k)]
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
            found = list(summaries(runs, population, measured, metric, scores))
            if ks:
                found += _pass_summaries(runs, measured, metric, scores, ks)
            for name, count, statistic in found:
                mean = statistic.estimate if statistic else None
                yield Cell(shared | {"metric": name, "measured": count, "mean": mean}, statistic)

    def _ks(self, metric: Metric, scores: Scores) -> list[int]:
        if self.population.origin != "suite" or not metric.has_pass_chances:
            return []
        trials = np.bincount(self._runs.task[scores.measured(self.population.runs)])
        return reported_ks(metric, int(trials.max(initial=0)))

    def _stored(self, day: str, names: list[str], facts: dict[str, Any]) -> list[dict[str, Any]]:
        """A closed day's rows, if they still hold.

        They do not once a run has left the day, or once other days have changed which judge is
        shown, which k are reported or whether crashes count as failures. Each shows in the rows.
        """
        stored = self._closed_days.get(day, {})
        if all(name in stored for name in names) and facts.items() <= stored[names[0]].items():
            return [stored[name] for name in names]
        return []


def _pass_summaries(
    runs: Runs, measured: Ints, metric: Metric, scores: Scores, ks: list[int]
) -> Iterator[Summary]:
    _, first, task, trials = np.unique(
        runs.task[measured], return_index=True, return_inverse=True, return_counts=True
    )
    passes = np.bincount(task, weights=scores.values[measured]).astype(np.float64)
    units = runs.unit[measured[first]]
    for k in ks:
        enough = trials >= k
        for name, chances in pass_chances(metric, passes[enough], trials[enough], k):
            mean = None
            if len(chances):
                mean = sample_mean(chances, bounds=metric.bounds, clusters=units[enough])
            yield name, int(trials[enough].sum()), mean
