"""Which runs may read differently tonight, so that results about the others can stay."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from duckdb import DuckDBPyConnection

from evalhouse.analyse.catalog import catalog_table
from evalhouse.analyse.metrics import CATALOG, SUCCESS_METRICS, catalog
from evalhouse.analyse.pairing.crashes import CRASHED_TASKS
from evalhouse.analyse.pairing.selection import TASK_CLUSTERS, PopulationKey
from evalhouse.core.config.release import Release
from evalhouse.core.storage.changes import CHANGED_RUNS
from evalhouse.core.storage.connections import has_table

TOUCHED_RUNS = "scratch.former.touched_runs"
"""The runs behind `Changes.touched`, once `find_changes` has looked for them."""

_SIZES = "select origin, agent_version, count(*) as runs from eval_records group by all"

_REMEMBER = f"""
create schema scratch.former;
create table scratch.former.sizes as {_SIZES};
create table scratch.former.task_clusters as {TASK_CLUSTERS};
create table scratch.former.crashed_tasks as {CRASHED_TASKS};
create table scratch.former.{CATALOG} as from {CATALOG};
create table scratch.former.build as
select started_at, seed, settle_hours, ?::boolean as has_same_config from build_info
"""


def _differing(now: str, former: str) -> str:
    return f"""
    from (select distinct *, 0 as side from ({now}) union all select *, 1 from {former})
    select * exclude (side) group by all having count(*) = 1
    """


_CHANGED_METRICS = f"""
select distinct metric from ({_differing("from new_catalog", f"scratch.former.{CATALOG}")})
"""

_TOUCHED_RUNS = f"""
create table {TOUCHED_RUNS} as
with regrouped_tasks as ({_differing(TASK_CLUSTERS, "scratch.former.task_clusters")}),

remeasured_tasks as ({_differing(CRASHED_TASKS, "scratch.former.crashed_tasks")}),

touched as (
    select run_id from {CHANGED_RUNS}
    union all
    select run_id from eval_records semi join regrouped_tasks using (task_id) where origin = 'suite'
    union all
    select run_id from eval_records
    semi join remeasured_tasks on coalesce(eval_records.task_id, run_id) = remeasured_tasks.task_id
    where origin = 'suite' and has_crashed
    union all
    select run_id from run_metrics where $has_metrics and list_contains($metrics::varchar[], metric)
    union all
    select run_id from eval_records where $has_success_metric and has_crashed
)

select run_id, origin, agent_version from eval_records semi join touched using (run_id)
"""

# A population that a run has left is smaller than it was, unless another run has joined it.
_TOUCHED = f"""
select origin, agent_version from {TOUCHED_RUNS}
union
select origin, agent_version from (from scratch.former.sizes except {_SIZES})
"""

_SETTLED = """
select distinct origin, agent_version
from eval_records
where origin = 'production' and started_at between $earliest and $latest
"""


@dataclass(frozen=True)
class Changes:
    """Populations, by what has happened to them since the last build."""

    present: set[PopulationKey]
    """All that have runs."""
    touched: set[PopulationKey]
    """A run came, went or changed, or so did something that it takes from `shared` or a metric."""
    settled: set[PopulationKey]
    """A run may have entered or left the comparisons through time alone."""
    keeps_results: bool
    """False if nothing is stored, or it was drawn with another seed. Then all are touched."""


def begin_analysis(db: DuckDBPyConnection, *, has_results: bool, has_same_config: bool) -> None:
    """Before a build changes any table: note what the stored results, if any, were made from."""
    if has_results and has_table(db, CATALOG):
        db.execute(_REMEMBER, [has_same_config])
    db.execute(f"drop table if exists {CATALOG}")


def is_incremental(db: DuckDBPyConnection) -> bool:
    """Whether the last build's results are stored, and were made with this code and config."""
    return has_table(db, "scratch.former.build") and bool(
        db.execute("from scratch.former.build where has_same_config").fetchall()
    )


def touched_populations(db: DuckDBPyConnection, release: Release) -> set[PopulationKey]:
    """Those whose runs may read differently than in the last build. All, unless `is_incremental`.

    A population that is named may have no runs left.
    """
    if not is_incremental(db):
        return _present(db)
    changes = find_changes(db, release)
    return changes.touched | changes.settled


def find_changes(db: DuckDBPyConnection, release: Release) -> Changes:
    """Call it once the record models are built."""
    present, former = _present(db), []
    if has_table(db, "scratch.former.build"):
        query = "select started_at, settle_hours from scratch.former.build where seed = ?"
        former = db.execute(query, [release.seed]).fetchall()
    if not former:
        return Changes(present, present, set(), keeps_results=False)
    if not has_table(db, TOUCHED_RUNS):
        _find_touched_runs(db, release)
    touched = set(db.execute(_TOUCHED).fetchall())
    return Changes(present, touched, _settled(db, release, *former[0]), keeps_results=True)


def _settled(
    db: DuckDBPyConnection, release: Release, last_start: datetime, last_hours: float
) -> set[PopulationKey]:
    """Those with a run between the last build's limit for settled runs and tonight's.

    That build read the clock at some time between its start and now.
    """
    last_settling = timedelta(hours=last_hours)
    last_limits = last_start - last_settling, datetime.now(UTC) - last_settling
    limits = [*last_limits, release.settled_before()]
    return set(db.execute(_SETTLED, {"earliest": min(limits), "latest": max(limits)}).fetchall())


def _present(db: DuckDBPyConnection) -> set[PopulationKey]:
    return {(origin, version) for origin, version, _ in db.execute(_SIZES).fetchall()}


def _find_touched_runs(db: DuckDBPyConnection, release: Release) -> None:
    db.register("new_catalog", catalog_table(catalog(db, release.directions)))
    metrics = [name for (name,) in db.execute(_CHANGED_METRICS).fetchall()]
    db.unregister("new_catalog")
    has_success_metric = not SUCCESS_METRICS.isdisjoint(metrics)
    flags = {"has_metrics": bool(metrics), "has_success_metric": has_success_metric}
    db.execute(_TOUCHED_RUNS, {"metrics": metrics, **flags})
