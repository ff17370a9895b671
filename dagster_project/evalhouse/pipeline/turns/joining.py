"""Hands dbt the traces that it must derive again as one run, and keeps the batch meanwhile."""

from evalhouse.core.storage.changes import (
    REBUILT_RUNS,
)
from evalhouse.core.storage.connections import Connection
from evalhouse.pipeline.turns.aliases import list_aliases
from evalhouse.pipeline.turns.traces import link_traces

LINKS = "scratch.settings.links"
STALE_RUNS = "scratch.settings.stale_runs"
FIRST_RECORDS = "scratch.main.first_records"
"""dbt's `rebuilt_records` as it was before traces were joined."""

_NO_LINKS = f"""
create or replace table {LINKS} (
    turn_id varchar,
    trace_id varchar,
    run_id varchar,
    trace_number integer,
    is_closing boolean,
    defect varchar,
    history_length integer,
    history_spans integer,
    latency_ms double,
    input_tokens bigint,
    output_tokens bigint,
    cost_usd double,
    may_spend boolean,
    is_here boolean, -- on a cluster, whether this shard derives the run
);

create or replace table {STALE_RUNS} (run_id varchar)
"""
# A run is due if its traces or their links have changed, unless it is and was one plain trace.
_DUE_LINKS = f"""
create or replace temp table both_links as
select turn_id, run_id, trace_number, is_closing, defect from former_links
union all
select turn_id, run_id, trace_number, is_closing, defect from linked_traces;

insert into {LINKS} by name
with due_runs as (
    select run_id
    from both_links
    semi join (from both_links where trace_number > 1 or defect is not null) using (run_id)
    group by turn_id, run_id, trace_number, is_closing, defect
    having count(*) = 1 or turn_id in (select run_id from {REBUILT_RUNS})
)

select
    turn_id, trace_id, run_id, trace_number, is_closing, defect, history_length, history_spans,
    latency_ms, input_tokens, output_tokens, cost_usd, may_spend,
    true as is_here,
from linked_traces
where turn_id in (select turn_id from both_links semi join due_runs using (run_id));

insert into {STALE_RUNS}
select turn_id from {LINKS}
union
select run_id from agent_runs where superseded_by in (select turn_id from {LINKS})
"""
_SET_ASIDE = f"""
create table if not exists scratch.main.first_runs as select run_id from {REBUILT_RUNS};

create table if not exists {FIRST_RECORDS} as
select records.* replace (coalesce(links.run_id, records.run_id) as run_id)
from scratch.main.rebuilt_records as records
left join {LINKS} as links on records.run_id = links.turn_id
where exists (from scratch.settings.due_records) or exists (from raw.kept_runs)
"""
_RESTORE = f"""
insert into {REBUILT_RUNS} by name
from scratch.main.first_runs anti join {REBUILT_RUNS} using (run_id)
"""


def clear_links(db: Connection) -> None:
    """Have dbt derive each new trace as a run of its own."""
    db.execute(_NO_LINKS)


def find_links(db: Connection, key: bytes) -> bool:
    """Link the batch's conversations, and say whether dbt has any run to derive again."""
    link_traces(db, key)
    db.execute(_DUE_LINKS)
    list_aliases(db, key)
    return bool(db.execute(f"from {LINKS} limit 1").fetchall())


def set_batch_aside(db: Connection) -> None:
    """Copy what later steps need of the rebuilt runs, before dbt lists the joined ones instead."""
    db.execute(_SET_ASIDE)


def restore_batch(db: Connection) -> None:
    """Make `REBUILT_RUNS` name the runs of both passes again."""
    db.execute(_RESTORE)
