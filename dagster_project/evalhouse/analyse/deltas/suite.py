"""Two versions' suite runs, compared task by task."""

from collections.abc import Iterator

import numpy as np

from evalhouse.analyse.deltas.tables import Cell
from evalhouse.analyse.metrics import Metric
from evalhouse.analyse.pairing.delta import PairedDelta
from evalhouse.analyse.pairing.populations import Population, Scores, preferred
from evalhouse.analyse.pairing.quantities import mean_and_quantiles, pass_chances
from evalhouse.analyse.pairing.tasks import Pairing, TaskScores

# Means of different trials can be equal and still differ in the last bits.
_RELATIVE_TIE = 1e-12


class SuiteComparison:
    """The suite's rows of `paired_deltas` for one pair of versions."""

    def __init__(self, baseline: Population, candidate: Population) -> None:
        self._sides = (baseline, candidate)
        self._pairing = Pairing(self._sides)

    def cells(self, metric: Metric, options: list[Scores]) -> Iterator[Cell]:
        """A row for each of the metric's quantities and each cohort in which a side has a value."""
        if not (scores := preferred(options, self._sides)):
            return
        before, after = (self._by_task(side, scores) for side in self._sides)
        most_trials = int(np.minimum(before.measured, after.measured).max())
        chances = pass_chances(metric, most_trials, least_k=2)  # With k = 1 they equal the mean.
        for quantity in [*mean_and_quantiles(metric), *chances]:
            values = quantity.by_task(before), quantity.by_task(after)
            for (cohort, value), tasks in self._pairing.by_cohort.items():
                delta = PairedDelta(self._pairing, quantity, *values, tasks)
                if not (len(delta.tasks) or delta.baseline_only or delta.candidate_only):
                    continue
                gains = (delta.after - delta.before) * (-1 if metric.direction == "lower" else 1)
                tie, levels = _RELATIVE_TIE * np.abs(delta.before), delta.levels
                row = {
                    "cohort": cohort,
                    "cohort_value": value,
                    "metric": quantity.name,
                    "scorer_version": scores.scorer_version,
                    "is_paired": True,
                    "tasks": len(delta.tasks),
                    "baseline_mean": levels[0],
                    "candidate_mean": levels[1],
                    "delta": delta.statistic.estimate if delta.statistic else None,
                    "tasks_better": int(np.count_nonzero(gains > tie)),
                    "tasks_worse": int(np.count_nonzero(gains < -tie)),
                    "tasks_baseline_only": delta.baseline_only,
                    "tasks_candidate_only": delta.candidate_only,
                    "baseline_runs": int(before.measured[delta.tasks].sum()),
                    "candidate_runs": int(after.measured[delta.tasks].sum()),
                }
                yield Cell(row, delta.statistic)

    def _by_task(self, side: Population, scores: Scores) -> TaskScores:
        runs = scores.measured(side.runs)
        return self._pairing.scores(self._pairing.tasks_of(side, runs), scores.values[runs])
