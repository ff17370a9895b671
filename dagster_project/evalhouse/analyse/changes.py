"""The one rule for what a night must compute again.

A stored result is kept if the code and config that made it are the same, and none of the runs that
it rests on is touched. A run is touched if it came, went or changed, or if something changed that
it takes from other runs: its task's cluster, whether its crash counts or it is replaced, or a
metric's scale.

Results are stored at three grains, and the rule is given at each: `TOUCHED_RUNS`, `TOUCHED_TASKS`,
and `Changes` for populations. A result that reads nothing from other runs needs only
`is_incremental` and the batch, `CHANGED_RUNS`.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from evalhouse.analyse.catalog import catalog_table
from evalhouse.analyse.metrics import CATALOG, SUCCESS_METRICS, catalog
from evalhouse.analyse.pairing.crashes import CRASHED_TASKS
from evalhouse.analyse.pairing.selection import TASK_CLUSTERS, PopulationKey
from evalhouse.core.config.release import Release
from evalhouse.core.storage.changes import CHANGED_RUNS
from evalhouse.core.storage.connections import Connection, has_table

TOUCHED_RUNS = "scratch.former.touched_runs"
"""The `run_id` of each touched run that still exists. `find_changes` makes it."""
TOUCHED_TASKS = "scratch.former.touched_tasks"
"""Each `origin`, `agent_version` and `task_id` that has, or had, a touched run."""

_TASK = "origin, agent_version, if(origin = 'suite', task_id, null) as task_id"
_SIZES = f"select {_TASK}, count(*) as runs from eval_records group by all"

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
    """The query for the rows that only one of the two has."""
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

select run_id, {_TASK} from eval_records semi join touched using (run_id)
"""

# A task that a run has left is smaller than it was, unless a touched run has joined it.
_TOUCHED_TASKS = f"""
create table {TOUCHED_TASKS} as
select origin, agent_version, task_id from {TOUCHED_RUNS}
union
select origin, agent_version, task_id from (from scratch.former.sizes except {_SIZES})
"""

_SETTLED = """
select distinct origin, agent_version
from eval_records
where origin = 'production' and (
    started_at between $earliest and $latest
    or started_at - interval 24 hours between $built_at and now()  -- no longer far ahead
)
"""


@dataclass(frozen=True)
class Changes:
    """Populations, by what has happened to them since the last build."""

    present: set[PopulationKey]
    """All that have runs."""
    touched: set[PopulationKey]
    """Those with a touched run. They may have no runs left."""
    settled: set[PopulationKey]
    """Those in which a run may have entered or left the comparisons through time alone."""
    keeps_results: bool
    """False if nothing is stored, or it was drawn with another seed. Then all are touched."""

    def spares(self, populations: Iterable[PopulationKey]) -> bool:
        """Whether a stored comparison of these populations still holds."""
        return self.keeps_results and (self.touched | self.settled).isdisjoint(populations)


def begin_analysis(db: Connection, *, has_results: bool, has_same_config: bool) -> None:
    """Before a build changes any table: note what the stored results, if any, were made from."""
    if has_results and has_table(db, CATALOG):
        db.execute(_REMEMBER, [has_same_config])
    db.execute(f"drop table if exists {CATALOG}")


def is_incremental(db: Connection) -> bool:
    """Whether the last build's results are stored, and were made with this code and config."""
    return has_table(db, "scratch.former.build") and bool(
        db.execute("from scratch.former.build where has_same_config").fetchall()
    )


def find_changes(db: Connection, release: Release) -> Changes:
    """What has happened since the last build. Call it once the record models are built."""
    present, former = _populations(db, "eval_records"), []
    if has_table(db, "scratch.former.build"):
        query = "select started_at, settle_hours from scratch.former.build where seed = ?"
        former = db.execute(query, [release.seed]).fetchall()
    if not former:
        return Changes(present, present, set(), keeps_results=False)
    if not has_table(db, TOUCHED_TASKS):
        _find_touched(db, release)
    touched, settled = _populations(db, TOUCHED_TASKS), settled_since(db, release, *former[0])
    return Changes(present, touched, settled, keeps_results=True)


def touch_runs(db: Connection, run_ids: Collection[str]) -> None:
    """Count more runs as touched. Call it after `find_changes`, and before any result is kept."""
    if run_ids and has_table(db, TOUCHED_TASKS):
        runs = "from eval_records semi join (select unnest(?::varchar[]) as run_id) using (run_id)"
        for table, columns in ((TOUCHED_RUNS, f"run_id, {_TASK}"), (TOUCHED_TASKS, _TASK)):
            db.execute(
                f"insert into {table} select {columns} {runs} except from {table}", [list(run_ids)]
            )


def settled_since(
    db: Connection, release: Release, started_at: datetime, settle_hours: float
) -> set[PopulationKey]:
    """The populations in which other runs count as settled than did in an earlier build.

    That build had these `settle_hours`, and read the clock between `started_at` and now.
    """
    settling = timedelta(hours=settle_hours)
    limits = [started_at - settling, datetime.now(UTC) - settling, release.settled_before()]
    times = {"earliest": min(limits), "latest": max(limits), "built_at": started_at}
    return set(db.execute(_SETTLED, times).fetchall())


def _populations(db: Connection, table: str) -> set[PopulationKey]:
    return set(db.execute(f"select distinct origin, agent_version from {table}").fetchall())


def _find_touched(db: Connection, release: Release) -> None:
    db.register("new_catalog", catalog_table(catalog(db, release.directions)))
    metrics = [name for (name,) in db.execute(_CHANGED_METRICS).fetchall()]
    db.unregister("new_catalog")
    has_success_metric = not SUCCESS_METRICS.isdisjoint(metrics)
    flags = {"has_metrics": bool(metrics), "has_success_metric": has_success_metric}
    db.execute(_TOUCHED_RUNS, {"metrics": metrics, **flags})
    db.execute(_TOUCHED_TASKS)
