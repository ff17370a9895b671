"""Lists for dbt what it must derive again although it is in no new file.

That is what a failed build changed in the raw tables, and what an erasure has removed from them.
dbt deletes each listed run's rows, and derives the listed traces from whatever spans they still
have. So an erased run goes from every table as any run of a batch does, and is not put back.
"""

from evalhouse.core.storage.changes import CONVERSATION_TRACES, RUN_ALIASES
from evalhouse.core.storage.connections import Connection
from evalhouse.ingest.tombstones import Named

_REDONE = "scratch.settings.redone"
_UNPUBLISHED = f"""
create table {_REDONE} as
select null::varchar as run_id, trace_id from raw.unpublished where trace_id is not null
"""
_NAMED = f"""
insert into {_REDONE}
with named as (select unnest($runs::varchar[]) as id),

ids as (
    from named
    union
    select run_id from {RUN_ALIASES} where alias in (from named)
    union
    -- Whether a crash fails `grade.task` depends on the other tasks too.
    select run_id
    from agent_runs
    where
        list_contains($tasks::varchar[], task_id)
        or (len($tasks::varchar[]) > 0 and origin = 'suite' and terminal_state = 'error')
),

runs as (
    select run_id, unnest(trace_ids) as trace_id
    from agent_runs
    where run_id in (
        from ids
        union all
        select run_id from (select run_id, unnest(trace_ids) as id from agent_runs)
        semi join ids using (id)
    )
)

select id, id from ids
union
from runs
union
select turn_id, trace_id from {CONVERSATION_TRACES} semi join runs using (trace_id)
"""


def write_redone(db: Connection, erased: Named | None) -> None:
    """Write the setting `redone`. With `erased`, the derived tables must be the last build's."""
    db.execute(_UNPUBLISHED)
    if erased:
        db.execute(_NAMED, {"runs": list(erased.runs), "tasks": list(erased.tasks)})
