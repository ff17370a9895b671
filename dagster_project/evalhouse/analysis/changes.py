"""Which versions' runs may read differently tonight, so that results about the others can stay."""

from datetime import timedelta

from duckdb import DuckDBPyConnection

from evalhouse.config.release import Release
from evalhouse.warehouse.changes import CHANGED_RUNS

PopulationKey = tuple[str, str]
"""An origin and an agent version."""

_SIZES = "select origin, agent_version, count(*) as runs from eval_records group by all"

# A task's cluster comes from all its runs, so that it is the same in every comparison.
TASK_CLUSTERS = """
select task_id, min(cluster_id) as cluster_id
from eval_records
where origin = 'suite' and cluster_id is not null
group by task_id
"""

_REMEMBER = f"""
create schema scratch.former;
create table scratch.former.build as select started_at from build_info;
create table scratch.former.sizes as {_SIZES};
create table scratch.former.task_clusters as {TASK_CLUSTERS};
"""

# A population that a run has left is smaller than it was, unless another run has joined it.
_TOUCHED = f"""
with task_clusters as ({TASK_CLUSTERS}),

regrouped_tasks as (
    select task_id
    from task_clusters
    full join scratch.former.task_clusters as former using (task_id)
    where task_clusters.cluster_id is distinct from former.cluster_id
)

select origin, agent_version from eval_records semi join {CHANGED_RUNS} using (run_id)
union
select origin, agent_version from (from scratch.former.sizes except {_SIZES})
union
select origin, agent_version from eval_records semi join regrouped_tasks using (task_id)
where origin = 'suite'
union
select origin, agent_version from eval_records
where origin = 'production'
    and started_at + $settling between (select started_at from scratch.former.build) and now()
"""


def remember_former(db: DuckDBPyConnection) -> None:
    """Before a build whose code and config are the last one's: note what it starts from."""
    db.execute(_REMEMBER)


def is_incremental(db: DuckDBPyConnection) -> bool:
    """Whether the last build's results are stored, and were made with this code and config."""
    former = "from duckdb_tables() where database_name = 'scratch' and schema_name = 'former'"
    return bool(db.execute(former).fetchall())


def touched_populations(db: DuckDBPyConnection, release: Release) -> set[PopulationKey]:
    """Those that tonight's batch has a run in or took one from. All, unless `is_incremental`.

    Also those with a run that has settled since the last build, or whose task changed its cluster.
    A population that is named may have no runs left.
    """
    if not is_incremental(db):
        return {(origin, version) for origin, version, _ in db.execute(_SIZES).fetchall()}
    settling = timedelta(hours=release.settle_hours)
    return set(db.execute(_TOUCHED, {"settling": settling}).fetchall())
