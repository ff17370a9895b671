"""Two versions' suite runs, compared task by task."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evalhouse.analyse.deltas.tables import Cell
from evalhouse.analyse.deltas.tasks import Tasks, TaskScores, pass_chances, reported_ks
from evalhouse.analyse.metrics import QUANTILES, Metric
from evalhouse.analyse.pairing.runs import Population, Runs, Scores, preferred
from evalhouse.analyse.stats.paired import paired_mean
from evalhouse.analyse.stats.quantiles import paired_quantile, quantile
from evalhouse.core.arrays import Floats, Ints, stable_mean

# Means of different trials can be equal and still differ in the last bits.
_RELATIVE_TIE = 1e-12


@dataclass(frozen=True, eq=False)
class _Series:
    """One value a task and side, NaN where there is none. Compared by quantile `q`, or by mean."""

    name: str
    baseline: Floats
    candidate: Floats
    q: float | None = None


class SuiteComparison:
    def __init__(self, runs: Runs, baseline: Population, candidate: Population) -> None:
        self._sides = (baseline, candidate)
        self._tasks = Tasks(runs, self._sides)

    def cells(self, metric: Metric, options: list[Scores]) -> Iterator[Cell]:
        if not (scores := preferred(options, self._sides)):
            return
        before, after = (self._tasks.scores(side, scores) for side in self._sides)
        for series in _series(metric, before, after):
            has_before, has_after = ~np.isnan(series.baseline), ~np.isnan(series.candidate)
            has_both = has_before & has_after
            unpaired = has_before & ~has_after, has_after & ~has_before
            is_whole = has_both.all()
            for (cohort, value), members in self._tasks.cohorts.items():
                paired, baseline_only, candidate_only = members, 0, 0
                if not is_whole:
                    paired = members[has_both[members]]
                    baseline_only, candidate_only = (int(each[members].sum()) for each in unpaired)
                if not (len(paired) or baseline_only or candidate_only):
                    continue
                row = {
                    "cohort": cohort,
                    "cohort_value": value,
                    "metric": series.name,
                    "scorer_version": scores.scorer_version,
                    "is_paired": True,
                    "tasks": len(paired),
                    "tasks_baseline_only": baseline_only,
                    "tasks_candidate_only": candidate_only,
                    "baseline_runs": int(before.measured[paired].sum()),
                    "candidate_runs": int(after.measured[paired].sum()),
                }
                cell = self._compare(metric, series, paired)
                yield Cell(row | cell.row, cell.statistic)

    def _compare(self, metric: Metric, series: _Series, paired: Ints) -> Cell:
        if not len(paired):
            return Cell({"tasks_better": 0, "tasks_worse": 0}, None)
        before, after = series.baseline[paired], series.candidate[paired]
        clusters = None if self._tasks.clusters is None else self._tasks.clusters[paired]
        if series.q is None:
            statistic = paired_mean(before, after, bounds=metric.bounds, clusters=clusters)
            levels = stable_mean(before), stable_mean(after)
        else:
            statistic = paired_quantile(before, after, series.q, clusters=clusters)
            levels = quantile(np.sort(before), series.q), quantile(np.sort(after), series.q)
        gains = before - after if metric.direction == "lower" else after - before
        tie = _RELATIVE_TIE * np.abs(before)
        row = {
            "baseline_mean": levels[0],
            "candidate_mean": levels[1],
            "delta": statistic.estimate,
            "tasks_better": int(np.count_nonzero(gains > tie)),
            "tasks_worse": int(np.count_nonzero(gains < -tie)),
        }
        return Cell(row, statistic)


def _series(metric: Metric, before: TaskScores, after: TaskScores) -> Iterator[_Series]:
    means = before.means, after.means
    yield _Series(metric.name, *means)
    for name, q in QUANTILES.get(metric.name, {}).items():
        yield _Series(name, *means, q)
    most_trials = int(np.minimum(before.measured, after.measured).max())
    for k in reported_ks(metric, most_trials)[1:]:  # With k = 1 both equal the metric itself.
        candidate = dict(pass_chances(metric, after.total, after.measured, k))
        for name, baseline in pass_chances(metric, before.total, before.measured, k):
            yield _Series(name, baseline, candidate[name])
