"""Adds up the tallies of some lots to the statistics of their runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from evalhouse.analyse.deltas.aggregates import Sizes
from evalhouse.analyse.deltas.summaries import Measurement, Summary, floored, of_values
from evalhouse.analyse.metrics import QUANTILES, Metric
from evalhouse.analyse.pairing.crashes import is_mostly_measured
from evalhouse.analyse.pairing.quantities import mean_and_quantiles
from evalhouse.analyse.pairing.selection import ALL, Cohort
from evalhouse.analyse.stats.means import mean_of_units
from evalhouse.analyse.stats.resampling import Units
from evalhouse.core.storage.connections import Connection

_OF_LOTS = """(
    from {source} where agent_version = $version and lot_id in (select unnest($lots::varchar[]))
)"""
_COUNTS = """
select metric, scorer_version, has_failed_crashes, cohort, cohort_value, sum(runs), sum(crashed)
from {lots}
group by all
order by all
"""
_VALUES = """
select
    list_position($values::varchar[], cohort_value) as place, lowest, highest, sums, sizes, counts
from {lots}
where
    metric = $metric
    and scorer_version = $scorer
    and coalesce(has_failed_crashes = $fails, true)
    and cohort = $cohort
    and place is not null
    and runs > 0
"""


class Tallied:
    """Some lots of one version. `source` is the SQL for the table of tallies."""

    def __init__(
        self,
        db: Connection,
        source: str,
        version: str,
        lots: list[str],
        whole: "Tallied | None" = None,
    ) -> None:
        self._db, self._source, self._version, self._lots = db, source, version, lots
        self._whole = whole or self

    def within(self, lots: list[str]) -> "Tallied":
        """Other lots of this version. Whether their crashes fail is decided by these."""
        return Tallied(self._db, self._source, self._version, lots, self)

    @property
    def sizes(self) -> Sizes:
        return self._counts[None, None, None]

    def measurements(self, metric: Metric) -> list[Measurement]:
        """By each scorer that attempted a run, the most preferred first."""
        found: list[Measurement] = []
        for scorer in metric.scorer_labels:
            fails = self._whole._fails_crashes(metric, scorer)
            if counts := self._measured(metric, scorer, fails=fails):
                found.append(_OfTallies(self, metric, scorer, fails, counts))
        return found

    def preferred(self, metric: Metric) -> Measurement | None:
        """The first that has a value, or else the first."""
        return max(self.measurements(metric), key=lambda m: m.measured(ALL) > 0, default=None)

    def query(self, query: str, **parameters: Any) -> pa.Table:
        """The result of a query, in which `{lots}` stands for the rows of these lots."""
        parameters |= {"version": self._version, "lots": self._lots}
        query = query.format(lots=_OF_LOTS.format(source=self._source))
        return self._db.sql(query, params=parameters).to_arrow_table()

    @cached_property
    def _counts(self) -> dict[tuple[object, ...], dict[Cohort, tuple[int, int]]]:
        counts: dict[tuple[object, ...], dict[Cohort, tuple[int, int]]] = defaultdict(dict)
        columns = (each.to_pylist() for each in self.query(_COUNTS).columns)
        for *key, cohort, value, runs, crashed in zip(*columns, strict=True):
            counts[tuple(key)][cohort, value] = int(runs), int(crashed)
        return counts

    def _measured(self, metric: Metric, scorer: str, *, fails: bool) -> Sizes:
        either, own = (self._counts[metric.name, scorer, way] for way in (None, fails))
        return either | {
            cohort: (runs + others[0], crashed + others[1])
            for cohort, (runs, crashed) in own.items()
            for others in [either.get(cohort, (0, 0))]
        }

    def _fails_crashes(self, metric: Metric, scorer: str) -> bool:
        measured, of_them_crashed = self._measured(metric, scorer, fails=False).get(ALL, (0, 0))
        runs, crashed = self.sizes[ALL]
        return is_mostly_measured(measured - of_them_crashed, runs - crashed)


class _OfTallies:
    """A `Measurement` from tallies. It holds those of one attribute at a time."""

    def __init__(
        self, tallied: Tallied, metric: Metric, scorer: str, fails: bool, counts: Sizes
    ) -> None:
        self._tallied, self._metric, self._counts = tallied, metric, counts
        self._asked = {"metric": metric.name, "scorer": scorer, "fails": fails}
        self.scorer_version = scorer
        self.names = [each.name for each in mean_and_quantiles(metric)]

    def measured(self, cohort: Cohort) -> int:
        return self._counts.get(cohort, (0, 0))[0]

    def summaries(self, cohorts: Sequence[Cohort]) -> Iterator[tuple[Cohort, Summary]]:
        by_attribute = defaultdict(list)
        for cohort in cohorts:
            if self.measured(cohort):
                by_attribute[cohort[0]].append(cohort[1])
            else:
                yield from ((cohort, (name, 0, None)) for name in self.names)
        for attribute, values in by_attribute.items():
            rows = self._tallied.query(_VALUES, cohort=attribute, values=values, **self._asked)
            rows = rows.sort_by("place")
            ends = np.cumsum(np.bincount(rows["place"].to_numpy()))
            for value, start, end in zip(values, ends[:-1], ends[1:], strict=True):
                yield from (((attribute, value), each) for each in self._added(rows[start:end]))

    def _added(self, rows: pa.Table) -> Iterator[Summary]:
        metric = self._metric
        sums, sizes, counts = (
            rows[name].combine_chunks().flatten().to_numpy() for name in ("sums", "sizes", "counts")
        )
        if metric.name in QUANTILES:
            units = np.repeat(np.arange(len(sizes)), sizes) if len(sizes) < len(sums) else None
            yield from of_values(metric, sums, units)
            return
        merged = Units.of_kinds(sums, sizes.astype(np.float64), counts)
        extent = float(rows["lowest"].to_numpy().min()), float(rows["highest"].to_numpy().max())
        mean = mean_of_units(merged, extent, bounds=metric.bounds)
        yield metric.name, int(merged.size), floored(metric, mean)
