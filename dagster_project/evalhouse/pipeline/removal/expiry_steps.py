"""Clears expired text from spans, messages and steps: on one machine, or in each shard."""

from evalhouse.core.storage.connections import Connection, has_table
from evalhouse.core.storage.steps import derived_table
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.removal import purge
from evalhouse.pipeline.removal.places import (
    EXPIRED_RUNS,
    clear,
    raw_step_places,
    step_places,
)
from evalhouse.pipeline.step_store import step_store
from evalhouse.pipeline.turns.joining import FIRST_RECORDS

RUN_RECORDS = "scratch.main.run_records"

_RECORD_ID = "raw.main.record_id(spans.trace_id, is_whole, file_id, record_number)"
_EXPIRING = f"""
create temp view span_ages as
select spans.rowid as place, spans.*, record_id, naming_keys, coalesce(expired_fields, []) as fields
from raw.spans
left join raw.kept_runs on {_RECORD_ID} = record_id;

create temp table expiring_spans as
with steps as (
    select record_id, span_id, min(kind) as kind, min(status) as status, min(run_input) as run_input
    from {derived_table("trace_spans")}
    inner join (from {EXPIRED_RUNS} semi join {RUN_RECORDS} using (run_id)) using (run_id)
    group by all
)

select
    place,
    fields,
    naming_keys,
    run_input,
    coalesce(steps.kind, span_ages.kind) as step_kind,
    coalesce(steps.status, span_ages.status) as step_status,
from span_ages
semi join {RUN_RECORDS} using (trace_id)
left join steps using (record_id, span_id)
where len(fields) > 0;

-- A message is stored once, so it loses only what all the runs that hold it have lost.
create temp table expiring_messages as
with mentions as not materialized (
    select place, fields, unnest(list_concat(input_message_ids, output_message_ids)) as message_id
    from span_ages
)

select message_id, list_reduce(list(distinct fields), lambda a, b: list_intersect(a, b)) as fields
from mentions
semi join (from mentions semi join expiring_spans using (place)) using (message_id)
group by message_id
"""


def list_records(db: Connection) -> None:
    """Copy dbt's view of the rebuilt runs' raw records, before the text that it reads is gone."""
    earlier = f"union from {FIRST_RECORDS}" if has_table(db, FIRST_RECORDS) else ""
    records = f"from scratch.main.rebuilt_records {earlier}"
    db.execute(f"create or replace table {RUN_RECORDS} as {records}")


def expire_steps(db: Connection, workspace: Workspace) -> int:
    """Clear what `raw.kept_runs` says has expired. Returns how many raw rows lost text."""
    db.begin()
    db.execute(_EXPIRING)
    if count := clear(db, workspace, raw_step_places()):
        purge.announce(workspace)
    db.commit()
    if db.execute(f"from {EXPIRED_RUNS} limit 1").fetchall():
        clear(db, workspace, step_places())
        step_store(workspace).save(db)
    return count
