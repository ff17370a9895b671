"""A build's work on failure modes: describe the batch, sum its days again, and write the tables."""

from dataclasses import asdict

import pyarrow as pa

from evalhouse.analyse.failures.modes import find_modes
from evalhouse.analyse.failures.sums import (
    DAY,
    PRODUCTION_RUNS,
    PRODUCTION_SUMS,
    SUITE_RUNS,
    SUMS_SCHEMA,
    sums_of,
)
from evalhouse.analyse.failures.table import (
    RUNS_SCHEMA,
    RUNS_TABLE,
    SCHEMA,
    TABLE,
    FailureMode,
    read_failure_modes,
)
from evalhouse.analyse.failures.traits import (
    OTHER,
    RUN_TRAITS,
    RUN_TRAITS_SCHEMA,
    add_batch_traits,
    groups_with,
)
from evalhouse.core.storage.changes import CHANGED_RUNS
from evalhouse.core.storage.connections import Connection, has_table
from evalhouse.core.storage.tables import create_internal_table, replace_table

_IN_BATCH = f"run_id in (select run_id from {CHANGED_RUNS})"
_IS_TOUCHED = "exists (from touched_days where touched_day is not distinct from {})"
_BATCH_DAYS = f"select distinct {DAY} as touched_day from ({PRODUCTION_RUNS} and {_IN_BATCH})"
_FORGET_BATCH = f"""
create temp table touched_days as {_BATCH_DAYS};
delete from {RUN_TRAITS} where {_IN_BATCH}
"""
_SUM_AGAIN = f"""
insert into touched_days {_BATCH_DAYS};

delete from {PRODUCTION_SUMS} where {_IS_TOUCHED.format("day")};
insert into {PRODUCTION_SUMS} {sums_of(f"{PRODUCTION_RUNS} and {_IS_TOUCHED.format(DAY)}")};

drop table touched_days
"""

# Production's runs stay listed, unless they changed or have a trait that was or now is a group's.
_STALE = f"""
create temp table stale_runs as
select run_id from {CHANGED_RUNS}
union
select run_id
from ({PRODUCTION_RUNS} and is_failed and len($moved::varchar[]) > 0)
where list_has_any($moved, {groups_with("$moved::varchar[]")})
"""
_UNLIST = f"""
delete from {RUNS_TABLE}
where run_id in (from stale_runs) or not list_contains($kept::varchar[], mode_id)
"""
_LIST = f"""
insert into {RUNS_TABLE}
with chosen as (
    select origin, agent_version, list(kind || ':' || name) as shown from {TABLE} group by all
),

failed as (
    {SUITE_RUNS} and is_failed
    union all
    {PRODUCTION_RUNS} and is_failed and run_id in (from stale_runs)
),

grouped as (
    select failed.*, unnest({groups_with("shown")}) as trait
    from failed
    inner join chosen
        on failed.origin = chosen.origin
        and failed.agent_version is not distinct from chosen.agent_version
)

select mode_id, run_id, span_ids[list_position(traits, trait)]
from grouped
inner join {TABLE} as modes
    on grouped.origin = modes.origin
    and grouped.agent_version is not distinct from modes.agent_version
    and trait = kind || ':' || name
"""


def update_failure_modes(db: Connection) -> dict[str, int]:
    """Write `failure_modes` and `failure_mode_runs`, and return some counts of the work."""
    former = _in_production(read_failure_modes(db))
    create_internal_table(db, "run_traits", RUN_TRAITS_SCHEMA)
    create_internal_table(db, "failure_sums", SUMS_SCHEMA)
    db.execute(_FORGET_BATCH)
    add_batch_traits(db)
    db.execute(_SUM_AGAIN)
    modes = find_modes(db)
    replace_table(db, TABLE, pa.Table.from_pylist(list(map(asdict, modes)), SCHEMA))
    if not has_table(db, RUNS_TABLE):
        replace_table(db, RUNS_TABLE, RUNS_SCHEMA.empty_table())
    now = _in_production(modes)
    moved = sorted(each for each in now.keys() ^ former.keys() if each != OTHER)
    db.execute(_STALE, {"moved": moved})
    db.execute(_UNLIST, {"kept": list(now.values())})
    db.execute(f"{_LIST}; drop table stale_runs")
    return {"modes": len(modes)}


def _in_production(modes: list[FailureMode]) -> dict[str, str]:
    """The id of each of production's groups, by its trait."""
    return {each.trait: each.mode_id for each in modes if each.origin == "production"}
