"""Brings `eval_aggregates` and `paired_deltas` up to date, in one pass over the runs that it needs.

A slice is one population's day, all its other rows together, or a pair of versions in one origin.
No row depends on which other slices are computed, so those that nothing has touched are kept.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import pyarrow as pa

from evalhouse.analyse.catalog import stored_catalog
from evalhouse.analyse.changes import TOUCHED_RUNS, TOUCHED_TASKS, Changes, find_changes
from evalhouse.analyse.deltas import production_summaries
from evalhouse.analyse.deltas.aggregates import Aggregation, ClosedDays, Sizes
from evalhouse.analyse.deltas.deltas import Comparisons, Pair, stints_of
from evalhouse.analyse.deltas.summaries import OfRuns
from evalhouse.analyse.deltas.tables import AGGREGATES, DELTAS, in_order, tabulate
from evalhouse.analyse.deltas.tallies.writing import prepare_tallies, tally
from evalhouse.analyse.pairing.populations import Population, preferred
from evalhouse.analyse.pairing.runs import Runs, numbered_runs
from evalhouse.analyse.pairing.selection import DAY, ORIGINS, REPLACED_RUNS, PopulationKey
from evalhouse.analyse.periods.choosing import periods_of
from evalhouse.core.arrays import Mask
from evalhouse.core.config.release import Release
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import replace_table

_POPULATION = ("origin", "agent_version")
_AGGREGATE_SLICES = f"""
select distinct origin, agent_version, if(cohort = '{DAY}', cohort_value, null) from eval_aggregates
"""
_DELTA_SLICES = "select distinct baseline, candidate, origin from paired_deltas"
_CLOSED_DAYS = f"""
from eval_aggregates
semi join {TOUCHED_TASKS} using (origin, agent_version)
anti join (
    select distinct origin, agent_version, cohort_value
    from run_cohorts
    inner join {TOUCHED_RUNS} using (run_id)
    where cohort = '{DAY}'
) using (origin, agent_version, cohort_value)
where cohort = '{DAY}'
"""


@dataclass(frozen=True)
class Work:
    """What became of one table."""

    rows: int
    slices_computed: int
    slices_kept: int


def update_analysis(
    db: Connection, pairs: Sequence[tuple[str, str]], release: Release
) -> dict[str, Work]:
    """`pairs` are the (baseline, candidate) to store. Returns the work done, by table."""
    metrics, seed = stored_catalog(db, release), release.seed
    changes = find_changes(db, release)
    if not changes.keeps_results:
        tables = {
            "eval_aggregates": AGGREGATES,
            "paired_deltas": DELTAS,
            production_summaries.TABLE: production_summaries.SCHEMA,
        }
        for name, schema in tables.items():
            replace_table(db, name, schema.empty_table())
    settled = release.settled_before()
    plan = _Plan(db, pairs, changes, settled)
    aggregates = [_rows(db, "eval_aggregates", _POPULATION, changes.present - changes.touched)]
    deltas = [_rows(db, "paired_deltas", Pair._fields, plan.kept_pairs)]
    production_summaries.forget(db, plan.outdated_summaries)
    prepare_tallies(db, keeps_stored=changes.keeps_results)
    produced = {version for origin, version in plan.populations if origin == "production"}
    long = tally(db, produced, plan.open_summaries, list(metrics.values()), settled, keeps=True)
    with numbered_runs(db, plan.populations - long.populations, settled_before=settled) as runs:
        listed = _touched_populations(runs, changes)
        tallied = {key: each for key, each in long.wholes.items() if key in changes.touched}
        sizes = {key: _sizes(runs, each) for key, each in listed.items()}
        sizes |= {key: each.sizes for key, each in tallied.items()}
        closed = _closed_days(db, changes)
        aggregations = {key: Aggregation(key, each, closed[key]) for key, each in sizes.items()}
        comparisons = Comparisons(
            runs, plan.suite_pairs, plan.open_periods, plan.open_summaries, long.stints
        )
        stored = stints_of(plan.open_periods) - plan.open_summaries
        for metric, options in runs.scores_with_crashes(metrics.values()):
            measurements = {key: each.preferred(metric) for key, each in tallied.items()} | {
                key: OfRuns(each, metric, scores)
                for key, each in listed.items()
                if (scores := preferred(options, [each]))
            }
            cells = (
                cell
                for key, each in aggregations.items()
                for cell in each.cells(metric, measurements.get(key))
            )
            aggregates += tabulate(cells, AGGREGATES, seed=seed)
            found = comparisons.summarise(metric, options, seed=seed)
            production_summaries.store(db, metric, found)
            found |= production_summaries.read(db, metric, stored)
            deltas += tabulate(comparisons.cells(metric, options, found), DELTAS, seed=seed)
    computed = {
        (*key, day) for key, each in aggregations.items() for day in (None, *each.computed_days)
    }
    return {
        "eval_aggregates": _store(
            db, "eval_aggregates", in_order(aggregates, AGGREGATES), _AGGREGATE_SLICES, computed
        ),
        "paired_deltas": _store(
            db, "paired_deltas", in_order(deltas, DELTAS), _DELTA_SLICES, plan.open_pairs
        ),
    }


class _Plan:
    """Which pairs and production summaries stay as they are stored, and whose runs must be read."""

    def __init__(
        self, db: Connection, pairs: Sequence[tuple[str, str]], changes: Changes, settled: datetime
    ) -> None:
        wanted = {Pair(*pair, origin) for pair in pairs for origin in ORIGINS}
        wanted = {pair for pair in wanted if _populations(pair) <= changes.present}
        stored = {Pair(*row) for row in db.execute(_DELTA_SLICES).fetchall()}
        self.kept_pairs = {pair for pair in wanted & stored if changes.spares(_populations(pair))}
        self.open_pairs = wanted - self.kept_pairs
        self.suite_pairs = {pair for pair in self.open_pairs if pair.origin == "suite"}
        periods = periods_of(db, [p[:2] for p in wanted if p.origin == "production"], settled)
        self.open_periods = {
            pair: each
            for pair, each in periods.items()
            if Pair(*pair, "production") in self.open_pairs
        }
        stints, summarised = stints_of(periods), production_summaries.stored_keys(db)
        kept = {s for s in stints if s.key in summarised}
        kept = {s for s in kept if changes.spares([("production", s.version)])}
        self.outdated_summaries = summarised - {stint.key for stint in kept}
        self.open_summaries = stints - kept
        self.populations = (
            changes.touched
            | {("suite", version) for pair in self.suite_pairs for version in pair[:2]}
            | {("production", stint.version) for stint in self.open_summaries}
        )


def _populations(pair: Pair) -> set[PopulationKey]:
    return {(pair.origin, pair.baseline), (pair.origin, pair.candidate)}


def _touched_populations(runs: Runs, changes: Changes) -> dict[PopulationKey, Population]:
    populations = [p for p in runs.populations.values() if (p.origin, p.version) in changes.touched]
    if (is_replaced := runs.marked(f"from {REPLACED_RUNS}")).any():
        populations = [_newest_code(each, is_replaced) for each in populations]
    return {(each.origin, each.version): each for each in populations}


def _sizes(runs: Runs, population: Population) -> Sizes:
    return {
        cohort: (len(members), int(runs.has_crashed[members].sum()))
        for cohort, members in population.cohorts.items()
    }


def _closed_days(db: Connection, changes: Changes) -> Mapping[PopulationKey, ClosedDays]:
    stored: dict[PopulationKey, dict[str, dict[str, Any]]] = defaultdict(dict)
    if changes.keeps_results:
        for row in db.sql(_CLOSED_DAYS).to_arrow_table().to_pylist():
            days = stored[row["origin"], row["agent_version"]]
            days.setdefault(row["cohort_value"], {})[row["metric"]] = row
    return stored


def _newest_code(population: Population, is_replaced: Mask) -> Population:
    """The population without its replaced runs. A day keeps them, and shows what ran on it."""
    cohorts = {
        cohort: runs if cohort[0] == DAY else runs[~is_replaced[runs]]
        for cohort, runs in population.cohorts.items()
    }
    return replace(population, cohorts={c: runs for c, runs in cohorts.items() if len(runs)})


def _rows(
    db: Connection, table: str, columns: Sequence[str], keys: Collection[tuple[str, ...]]
) -> pa.Table:
    """The rows of a table that have one of the `keys` in these columns."""
    wanted = ", ".join(f"unnest(?::varchar[]) as {column}" for column in columns)
    query = f"from {table} semi join (select {wanted}) using ({', '.join(columns)})"
    values = [[key[index] for key in keys] for index in range(len(columns))]
    return db.sql(query, params=values).to_arrow_table()


def _store(
    db: Connection, name: str, rows: pa.Table, slices: str, computed: Collection[object]
) -> Work:
    replace_table(db, name, rows)
    is_computed = [each in computed for each in db.execute(slices).fetchall()]
    return Work(rows.num_rows, sum(is_computed), is_computed.count(False))
