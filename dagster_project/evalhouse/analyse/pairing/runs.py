"""Loads runs as numbered rows, so that a cohort is an array of numbers and a metric a column."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import islice, product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray

from evalhouse.analyse.metrics import Metric
from evalhouse.analyse.pairing.crashes import CRASHES_OWING_A_VALUE
from evalhouse.analyse.pairing.selection import (
    ALL,
    DAY,
    ORIGINS,
    TASK_CLUSTERS,
    Cohort,
    PopulationKey,
)
from evalhouse.core.arrays import Floats, Ints

_VALUES_AT_ONCE = 24_000_000
_ROWS_AT_ONCE = 100_000

_NUMBER_RUNS = f"""
create or replace temporary table analysed_runs as
select
    row_number() over () - 1 as run,
    run_id,
    agent_version,
    origin,
    if(origin = 'suite', coalesce(task_id, run_id), '') as task,
    case origin
        when 'suite' then coalesce(task_clusters.cluster_id, task_id, run_id)
        else coalesce('conversation ' || conversation_id, run_id)
    end as unit,
    coalesce(has_crashed, false) as has_crashed,
    case origin
        when 'suite' then is_task_retired is not true
        else (started_at > $settled_before::timestamptz) is not true
    end as is_comparable,
from eval_records
semi join (
    select unnest($origins::varchar[]) as origin, unnest($versions::varchar[]) as agent_version
) using (origin, agent_version)
left join ({TASK_CLUSTERS}) as task_clusters using (task_id)
where is_comparable or not $only_comparable
"""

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

_VALUES = """
select
    list_position($metrics, metric) - 1 as metric,
    coalesce(list_position($scorers::varchar[], scorer_version), 0) as scorer,
    run,
    if(isfinite(value), value, 'nan'::double) as value,
from run_metrics
inner join analysed_runs using (run_id)
where list_contains($metrics, run_metrics.metric)
"""


@dataclass(frozen=True, eq=False)
class Population:
    """One version's runs of one origin, as run numbers by cohort."""

    version: str
    origin: str
    cohorts: dict[Cohort, Ints] = field(default_factory=dict)

    @property
    def runs(self) -> Ints:
        return self.cohorts[ALL]


@dataclass(frozen=True, eq=False)
class Scores:
    """One metric by one scorer, indexed by run number."""

    scorer_version: str
    values: Floats
    """NaN where the run has no value."""
    is_attempted: NDArray[np.bool_]
    """True also where the grader or judge failed or abstained."""

    def measured(self, runs: Ints) -> Ints:
        return runs if self._is_whole else runs[~np.isnan(self.values[runs])]

    @cached_property
    def _is_whole(self) -> bool:
        return not np.isnan(self.values).any()


class Runs:
    """The runs under analysis. Its arrays are indexed by run number."""

    def __init__(self, db: DuckDBPyConnection, *, with_days: bool) -> None:
        self._db = db
        columns = db.sql(_COLUMNS).to_arrow_table()
        order = np.argsort(columns["run"].to_numpy(), kind="stable")
        self.task, self.unit = (codes[order] for codes in _encode(columns["task"], columns["unit"]))
        self.has_crashed: NDArray[np.bool_] = columns["has_crashed"].to_numpy()[order]
        self._is_comparable: NDArray[np.bool_] = columns["is_comparable"].to_numpy()[order]
        self.populations: dict[tuple[str, str], Population] = {}
        cohorts = db.sql(_COHORTS, params={"with_days": with_days}).to_arrow_table()
        keys = cohorts.drop_columns("runs").to_pydict().values()
        for origin, version, cohort, value, runs in zip(*keys, cohorts["runs"], strict=True):
            population = self.populations.setdefault((version, origin), Population(version, origin))
            population.cohorts[cohort, value] = np.sort(runs.values.to_numpy()).astype(np.intp)
        self._has_shared_units = {
            key: np.bincount(self.unit[population.runs]).max() > 1
            for key, population in self.populations.items()
        }

    def clusters(self, population: Population, runs: Ints) -> Ints | None:
        """The units of some of a population's runs. None if each of its runs is one."""
        is_shared = self._has_shared_units[population.version, population.origin]
        return self.unit[runs] if is_shared else None

    def comparable(self, version: str, origin: str) -> Population | None:
        """Without retired tasks, unsettled runs or the day cohort. None if no run is left."""
        population = self.populations.get((version, origin))
        cohorts = {}
        for cohort, runs in population.cohorts.items() if population else ():
            if cohort[0] != DAY and (is_kept := self._is_comparable[runs]).any():
                cohorts[cohort] = runs if is_kept.all() else runs[is_kept]
        return Population(version, origin, cohorts) if cohorts else None

    def marked(self, table: str) -> NDArray[np.bool_]:
        """Whether each run is in a table of run ids."""
        found = self._db.sql(f"select run from analysed_runs semi join {table} using (run_id)")
        marks = np.zeros(len(self.task), dtype=bool)
        marks[found.to_arrow_table()["run"].to_numpy()] = True
        return marks

    def scores(self, metric: Metric) -> list[Scores]:
        """One entry for each judge version, the preferred first; one in all for other metrics."""
        return self._load([metric])[0]

    def scores_with_crashes(
        self, metrics: Iterable[Metric]
    ) -> Iterator[tuple[Metric, list[Scores]]]:
        """Each metric's `scores`, with 0 for the success of a run that crashed before it had any.

        A pass over `run_metrics` reads as many metrics as fit a fixed amount of memory.
        """
        remaining, size = iter(metrics), max(1, _VALUES_AT_ONCE // max(1, len(self.task)))
        while batch := list(islice(remaining, size)):
            for metric, options in zip(batch, self._load(batch), strict=True):
                if metric.is_failed_by_crash and self.has_crashed.any():
                    self._fail_crashes(metric, options[0])
                yield metric, options

    def _fail_crashes(self, metric: Metric, scores: Scores) -> None:
        owing = self._db.sql(CRASHES_OWING_A_VALUE, params={"metric": metric.name})
        runs = owing.to_arrow_table()["run"].to_numpy()
        scores.values[runs] = np.nan_to_num(scores.values[runs])
        scores.is_attempted[runs] = True

    def _load(self, metrics: Sequence[Metric]) -> list[list[Scores]]:
        judges = sorted({each for m in metrics if m.is_judged for each in m.scorer_versions})
        # A row for each metric and scorer, and a last one for values that no scorer claims.
        shape = (sum(len(metric.scorer_labels) for metric in metrics) + 1, len(self.task))
        values, is_attempted = np.full(shape, np.nan), np.zeros(shape, dtype=bool)
        row_of = np.full((len(metrics), len(judges) + 1), shape[0] - 1)
        rows = iter(range(shape[0]))
        options: list[list[Scores]] = [[] for _ in metrics]
        for index, metric in enumerate(metrics):
            for label, row in zip(metric.scorer_labels, rows, strict=False):
                row_of[index, judges.index(label) + 1 if metric.is_judged else slice(None)] = row
                options[index].append(Scores(label, values[row], is_attempted[row]))
        parameters = {"metrics": [metric.name for metric in metrics], "scorers": judges}
        for batch in self._db.sql(_VALUES, params=parameters).to_arrow_reader(_ROWS_AT_ONCE):
            index, scorer, run, value = (column.to_numpy() for column in batch.columns)
            cells = row_of[index, scorer] * shape[1] + run
            values.reshape(-1)[cells], is_attempted.reshape(-1)[cells] = value, True
        return options


@contextmanager
def numbered_runs(
    db: DuckDBPyConnection,
    populations: Collection[PopulationKey],
    *,
    settled_before: datetime,
    only_comparable: bool = False,
) -> Iterator[Runs]:
    """These populations' runs, which the temporary table `analysed_runs` lists meanwhile."""
    parameters = {
        "origins": [origin for origin, _ in populations],
        "versions": [version for _, version in populations],
        "settled_before": settled_before,
        "only_comparable": only_comparable,
    }
    db.execute(_NUMBER_RUNS, parameters)
    try:
        yield Runs(db, with_days=not only_comparable)
    finally:
        db.execute("drop table analysed_runs")


@contextmanager
def comparable_runs(
    db: DuckDBPyConnection, versions: Sequence[str], *, settled_before: datetime
) -> Iterator[Runs]:
    """These versions' runs, without retired tasks, unsettled production runs or the day cohort."""
    wanted = list(product(ORIGINS, versions))
    with numbered_runs(db, wanted, settled_before=settled_before, only_comparable=True) as runs:
        yield runs


def preferred(options: Sequence[Scores], populations: Sequence[Population]) -> Scores | None:
    """The first scorer that scored every population, else the first that got the furthest.

    None when the metric was never attempted on any of them.
    """

    def reach(scores: Scores) -> tuple[int, bool]:
        scored = sum(len(scores.measured(population.runs)) > 0 for population in populations)
        return scored, scored > 0 or any(scores.is_attempted[p.runs].any() for p in populations)

    best = max(options, key=reach)
    return best if reach(best)[1] else None


def _encode(task: pa.ChunkedArray, unit: pa.ChunkedArray) -> tuple[Ints, Ints]:
    """Numbers for the names in both columns. A unit that is null is its task."""
    both = pa.chunked_array([*task.chunks, *unit.chunks], task.type).dictionary_encode()
    codes = pa.chunked_array([chunk.indices for chunk in both.chunks], pa.int32())
    tasks, units = codes[: len(task)], codes[len(task) :]
    return np.asarray(tasks, dtype=np.intp), np.asarray(pc.coalesce(units, tasks), dtype=np.intp)
