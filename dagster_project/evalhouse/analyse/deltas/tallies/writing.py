"""Tallies the lots that have no tally yet, or that have a touched run."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa

from evalhouse.analyse.changes import TOUCHED_RUNS
from evalhouse.analyse.deltas.production_summaries import Stint
from evalhouse.analyse.deltas.tallies.lots import Lots, long_versions
from evalhouse.analyse.deltas.tallies.reading import Tallied
from evalhouse.analyse.deltas.tallies.table import NAME, SCHEMA, TABLE
from evalhouse.analyse.metrics import QUANTILES, Metric
from evalhouse.analyse.pairing.populations import Population, Scores
from evalhouse.analyse.pairing.runs import Runs, runs_at, with_failures
from evalhouse.analyse.pairing.selection import ALL, PopulationKey
from evalhouse.analyse.stats.resampling import Units
from evalhouse.core.arrays import Ints, Mask
from evalhouse.core.numbering import distinct
from evalhouse.core.storage.connections import Connection, has_table
from evalhouse.core.storage.tables import create_internal_table

RUNS_AT_ONCE = 2_000_000
_PASSING = "passing_tallies"
_KEEP_ONLY = f"""
delete from {TABLE} where agent_version = $version and not list_contains($lots::varchar[], lot_id)
"""
_Row = dict[str, Any]


@dataclass
class LongVersions:
    """The tallies of all their production runs, and of those in each period that was asked for."""

    wholes: dict[PopulationKey, Tallied] = field(default_factory=dict)
    stints: dict[Stint, Tallied] = field(default_factory=dict)

    @property
    def populations(self) -> set[PopulationKey]:
        return set(self.wholes)


def prepare_tallies(db: Connection, *, keeps_stored: bool) -> None:
    if not keeps_stored:
        db.execute(f"drop table if exists {TABLE}")
    create_internal_table(db, NAME, SCHEMA)


def tally(
    db: Connection,
    versions: Collection[str],
    stints: Collection[Stint],
    metrics: Sequence[Metric],
    settled_before: datetime,
    *,
    keeps: bool,
) -> LongVersions:
    """Tally what the long ones among some versions lack.

    Args:
        keeps: Whether a build asks, which names every touched version. Its tallies replace those
            that are stored of the versions. Otherwise they last as long as the connection.
    """
    found, long = LongVersions(), long_versions(db, versions) if versions else []
    target = source = TABLE
    if keeps:
        short = [version for version in versions if version not in long]
        db.execute(f"delete from {TABLE} where list_contains(?::varchar[], agent_version)", [short])
    elif long:
        target, source = _PASSING, _with_passing_tallies(db)
    touched = TOUCHED_RUNS if keeps and long and has_table(db, TOUCHED_RUNS) else None
    for version in long:
        lots = Lots(db, version, settled_before, touched)
        whole = lots.chosen(None)
        parts = {stint: lots.chosen(stint.period) for stint in stints if stint.version == version}
        wanted = {*whole, *(lot for each in parts.values() for lot in each)}
        if keeps:
            db.execute(_KEEP_ONLY, {"version": version, "lots": list(wanted - lots.touched)})
        stored = f"select distinct lot_id from {source} where agent_version = ?"
        lacking = wanted - {lot for (lot,) in db.execute(stored, [version]).fetchall()}
        for batch in _batches(lots, sorted(lacking)):
            _write(db, target, version, batch, metrics, settled_before)
        all_runs = found.wholes["production", version] = Tallied(db, source, version, whole)
        found.stints |= {stint: all_runs.within(each) for stint, each in parts.items()}
    return found


def _with_passing_tallies(db: Connection) -> str:
    """Make an empty temporary table for new tallies. Returns the SQL for all tallies."""
    db.register("no_tallies", SCHEMA.empty_table())
    db.execute(f"create or replace temp table {_PASSING} as from no_tallies")
    db.unregister("no_tallies")
    return f"(from {TABLE} union all from {_PASSING})" if has_table(db, TABLE) else _PASSING


def _batches(lots: Lots, lot_ids: list[str]) -> Iterator[dict[str, Ints]]:
    batch: dict[str, Ints] = {}
    for lot_id in lot_ids:
        batch[lot_id] = lots.rows(lot_id)
        if sum(map(len, batch.values())) >= RUNS_AT_ONCE:
            yield batch
            batch = {}
    if batch:
        yield batch


def _write(
    db: Connection,
    table: str,
    version: str,
    lots: Mapping[str, Ints],
    metrics: Sequence[Metric],
    settled_before: datetime,
) -> None:
    """Tally some lots, given each one's rows of `eval_records`."""

    def store(by_lot: Mapping[str, Iterator[_Row]], metric: str | None) -> None:
        shared = {"agent_version": version, "metric": metric}
        rows = [shared | {"lot_id": lot} | row for lot, each in by_lot.items() for row in each]
        db.from_arrow(pa.Table.from_pylist(rows, SCHEMA)).insert_into(table)

    places = distinct(np.concatenate(list(lots.values())))
    with runs_at(db, ("production", version), places, settled_before=settled_before) as runs:
        parts = {
            lot: _part(runs, version, np.searchsorted(places, rows)) for lot, rows in lots.items()
        }
        store({lot: _sizes(part, runs.has_crashed) for lot, part in parts.items()}, None)
        for metric, options in runs.each_scores(metrics):
            failing = None
            if metric.is_failed_by_crash and runs.has_crashed.any():
                failing = with_failures(options[0], runs.has_crashed)
            by_lot = {
                lot: _tallies(part, metric, options, failing, runs.has_crashed)
                for lot, part in parts.items()
            }
            store(by_lot, metric.name)


def _part(runs: Runs, version: str, members: Ints) -> Population:
    whole, is_member = runs.populations[version, "production"], np.zeros(runs.size, dtype=bool)
    is_member[members] = True
    cohorts = {cohort: each[is_member[each]] for cohort, each in whole.cohorts.items()}
    return replace(whole, cohorts={cohort: each for cohort, each in cohorts.items() if len(each)})


def _sizes(lot: Population, has_crashed: Mask) -> Iterator[_Row]:
    for (cohort, value), runs in lot.cohorts.items():
        counts = {"runs": len(runs), "crashed": int(has_crashed[runs].sum())}
        yield {"cohort": cohort, "cohort_value": value, **counts}


def _tallies(
    lot: Population,
    metric: Metric,
    options: list[Scores],
    failing: Scores | None,
    has_crashed: Mask,
) -> Iterator[_Row]:
    """A lot's rows of one metric. Later runs decide whether its crashes fail, so it has both."""
    ways: list[tuple[bool | None, Scores]] = [(None, scores) for scores in options]
    if failing and len(failing.measured(lot.runs)) > len(options[0].measured(lot.runs)):
        ways[:1] = [(False, options[0]), (True, failing)]
    for has_failed_crashes, scores in ways:
        if not scores.is_attempted[lot.runs].any():
            continue
        shared = {"scorer_version": scores.scorer_version, "has_failed_crashes": has_failed_crashes}
        for cohort, members in lot.cohorts.items():
            runs = scores.measured(members)
            row = shared | {"cohort": cohort[0], "cohort_value": cohort[1], "runs": len(runs)}
            if len(runs):
                row["crashed"] = int(has_crashed[runs].sum())
                yield row | _condensed(metric, scores, runs, lot.clusters(runs))
            elif cohort == ALL:
                yield row | {"crashed": 0}


def _condensed(metric: Metric, scores: Scores, runs: Ints, clusters: Ints | None) -> _Row:
    """The columns that hold some values. A quantile needs each of them."""
    values = scores.values[runs]
    if metric.name not in QUANTILES:
        sums, sizes, counts = Units.of(values, clusters).kinds()
    elif clusters is None:
        sums, sizes, counts = np.sort(values), np.ones(len(values)), runs[:0]
    else:
        sums, counts = values[np.argsort(clusters)], runs[:0]
        sizes = np.unique(clusters, return_counts=True)[1].astype(np.float64)
    lists = {"sums": sums, "sizes": sizes.astype(np.int32), "counts": counts.astype(np.int32)}
    return {"lowest": values.min(), "highest": values.max(), **lists}
