"""Loads the populations that aggregates, deltas and gates are computed from."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from itertools import islice

import numpy as np
import pyarrow as pa

from evalhouse.analyse.metrics import Metric
from evalhouse.analyse.pairing.crashes import CRASHES_OWING_A_VALUE, as_failures
from evalhouse.analyse.pairing.populations import Population, Scores
from evalhouse.analyse.pairing.run_table import RunTable
from evalhouse.analyse.pairing.selection import ANALYSED_RUNS, DAY, PopulationKey
from evalhouse.core.arrays import Ints, Mask
from evalhouse.core.numbering import number_values
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import temporary

_VALUES_AT_ONCE = 24_000_000

_COLUMNS = """
select run, task, nullif(unit, task) as unit, has_crashed, is_comparable from analysed_runs
"""

_COHORTS = f"""
select origin, agent_version, 'all' as cohort, 'all' as cohort_value, list(run::integer) as runs
from analysed_runs
group by all
union all
select origin, agent_version, cohort, cohort_value, list(run::integer)
from run_cohorts
inner join analysed_runs using (run_id)
where cohort_value is not null
    and (cohort != 'all' or cohort_value != 'all')
    and ($with_days or cohort != '{DAY}')
group by all
"""

_AT_ROWS = f"""
select run, analysed.*
from ({ANALYSED_RUNS}) as analysed
inner join (
    select run, run_id from eval_records inner join wanted_rows on eval_records.rowid = place
) using (run_id)
"""


class Runs(RunTable):
    """The runs of the table `analysed_runs`. Its `populations` are by version and origin."""

    def __init__(self, db: Connection, *, with_days: bool) -> None:
        super().__init__(db, "analysed_runs")
        columns = db.sql(_COLUMNS).to_arrow_table()
        order = np.argsort(columns["run"].to_numpy(), kind="stable")
        names = pa.chunked_array([*columns["task"].chunks, *columns["unit"].chunks], pa.string())
        task, unit = np.split(number_values(names), 2)
        task, unit = task[order], np.where(columns["unit"].is_null(), task, unit)[order]
        self.has_crashed: Mask = columns["has_crashed"].to_numpy()[order]
        self._is_comparable: Mask = columns["is_comparable"].to_numpy()[order]
        self.populations: dict[tuple[str, str], Population] = {}
        cohorts = db.sql(_COHORTS, params={"with_days": with_days}).to_arrow_table()
        keys = cohorts.drop_columns("runs").to_pydict().values()
        for origin, version, cohort, value, runs in zip(*keys, cohorts["runs"], strict=True):
            population = Population(version, origin, task, unit)
            population = self.populations.setdefault((version, origin), population)
            population.cohorts[cohort, value] = np.sort(runs.values.to_numpy()).astype(np.intp)

    def comparable(self, version: str | None, origin: str) -> Population | None:
        """A population without the runs that are not compared, or days. None if none is left."""
        if (population := self.populations.get((version or "", origin))) is None:
            return None
        cohorts = {}
        for cohort, runs in population.cohorts.items():
            if cohort[0] != DAY and (is_kept := self._is_comparable[runs]).any():
                cohorts[cohort] = runs if is_kept.all() else runs[is_kept]
        return replace(population, cohorts=cohorts) if cohorts else None

    def scores_with_crashes(
        self, metrics: Iterable[Metric]
    ) -> Iterator[tuple[Metric, list[Scores]]]:
        """`each_scores`, in which the crashes that owe a value are failures."""
        for metric, options in self.each_scores(metrics):
            if metric.is_failed_by_crash and self.has_crashed.any():
                owing = self.marked(CRASHES_OWING_A_VALUE, {"metric": metric.name})
                options[0] = with_failures(options[0], owing)
            yield metric, options

    def each_scores(self, metrics: Iterable[Metric]) -> Iterator[tuple[Metric, list[Scores]]]:
        """Each metric's `scores`. A pass over `run_metrics` reads as many as fit a fixed memory."""
        remaining, size = iter(metrics), max(1, _VALUES_AT_ONCE // max(1, self.size))
        while batch := list(islice(remaining, size)):
            yield from zip(batch, self.scores(batch), strict=True)


def with_failures(scores: Scores, is_owing: Mask) -> Scores:
    """The scores of a measure of success, with 0 for each crash that owes a value and has none."""
    values = as_failures(scores.values, is_owing, worst=0.0)
    return Scores(scores.scorer_version, values, scores.is_attempted | is_owing)


@contextmanager
def numbered_runs(
    db: Connection,
    populations: Collection[PopulationKey],
    *,
    settled_before: datetime,
    only_comparable: bool = False,
    by_id: bool = False,
) -> Iterator[Runs]:
    """Load some populations' runs, which the temporary table `analysed_runs` lists meanwhile.

    Args:
        only_comparable: Leave out retired tasks, replaced and unsettled runs, and the day cohort.
        by_id: Number the runs in the order of their ids, which costs a sort.
    """
    order = "order by run_id" if by_id else ""
    with temporary(
        db,
        "analysed_runs",
        f"select row_number() over ({order}) - 1 as run, * from ({ANALYSED_RUNS})",
        origins=[origin for origin, _ in populations],
        versions=[version for _, version in populations],
        settled_before=settled_before,
        only_comparable=only_comparable,
    ):
        yield Runs(db, with_days=not only_comparable)


@contextmanager
def runs_at(
    db: Connection, population: PopulationKey, rows: Ints, *, settled_before: datetime
) -> Iterator[Runs]:
    """The same for some runs of one population, numbered as their `rows` of `eval_records` are."""
    db.register("wanted_rows", pa.table({"place": rows, "run": np.arange(len(rows))}))
    with temporary(
        db,
        "analysed_runs",
        _AT_ROWS,
        origins=[population[0]],
        versions=[population[1]],
        settled_before=settled_before,
        only_comparable=False,
    ):
        db.unregister("wanted_rows")
        yield Runs(db, with_days=True)
