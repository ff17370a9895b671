"""Reads the warehouse's rows about some runs as arrays with an entry for each run."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalhouse.analyse.metrics import Metric
from evalhouse.analyse.pairing.populations import Scores
from evalhouse.core.arrays import Floats, Mask
from evalhouse.core.storage.connections import Connection

_ROWS_AT_ONCE = 100_000

_VALUES = """
select
    list_position($metrics, metric) - 1 as metric,
    coalesce(list_position($scorers::varchar[], scorer_version), 0) as scorer,
    run,
    if(isfinite(value), value, 'nan'::double) as value,
from run_metrics
inner join {runs} using (run_id)
where list_contains($metrics, run_metrics.metric)
"""


class RunTable:
    """A table that gives each of its `run_id`s a number from 0, in the column `run`."""

    def __init__(self, db: Connection, name: str) -> None:
        self._db, self._name = db, name
        [(self.size,)] = db.execute(f"select count(*) from {name}").fetchall()

    def rows(self, query: str, parameters: object = None) -> dict[str, NDArray[Any]]:
        """The columns of a query's rows about these runs, with `run` in place of `run_id`."""
        joined = f"({query}) as found inner join {self._name} using (run_id)"
        numbered = f"select * exclude (run_id) from (select run, found.* from {joined})"
        table = self._db.sql(numbered, params=parameters).to_arrow_table()
        return {name: table[name].to_numpy() for name in table.column_names}

    def marked(self, query: str, parameters: object = None) -> Mask:
        """Whether each run is among a query's `run_id`s."""
        marks = np.zeros(self.size, dtype=bool)
        marks[self.rows(f"select run_id from ({query})", parameters)["run"]] = True
        return marks

    def values(self, names: Iterable[str]) -> dict[str, Floats]:
        """The values of metrics that no judge scores, by name. NaN where a run has none."""
        metrics = [Metric(name) for name in names]
        return {m.name: s.values for m, [s] in zip(metrics, self.scores(metrics), strict=True)}

    def scores(self, metrics: Sequence[Metric]) -> list[list[Scores]]:
        """For each metric, an entry for each judge version, the preferred first, or else one."""
        judges = sorted({each for m in metrics if m.is_judged for each in m.scorer_versions})
        # A row for each metric and scorer, and a last one for values that no scorer claims.
        shape = (sum(len(metric.scorer_labels) for metric in metrics) + 1, self.size)
        values, is_attempted = np.full(shape, np.nan), np.zeros(shape, dtype=bool)
        row_of = np.full((len(metrics), len(judges) + 1), shape[0] - 1)
        rows = iter(range(shape[0]))
        options: list[list[Scores]] = [[] for _ in metrics]
        for index, metric in enumerate(metrics):
            for label, row in zip(metric.scorer_labels, rows, strict=False):
                row_of[index, judges.index(label) + 1 if metric.is_judged else slice(None)] = row
                options[index].append(Scores(label, values[row], is_attempted[row]))
        parameters = {"metrics": [metric.name for metric in metrics], "scorers": judges}
        found = self._db.sql(_VALUES.format(runs=self._name), params=parameters)
        for batch in found.to_arrow_reader(_ROWS_AT_ONCE):
            index, scorer, run, value = (column.to_numpy() for column in batch.columns)
            cells = row_of[index, scorer] * shape[1] + run
            values.reshape(-1)[cells], is_attempted.reshape(-1)[cells] = value, True
        return options
