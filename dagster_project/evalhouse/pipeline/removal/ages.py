"""Tells which text is past its age, and when the next will be."""

from datetime import datetime

import pyarrow as pa

from evalhouse.core.config.privacy import EXPIRED, Retention
from evalhouse.core.storage.changes import RUN_ALIASES
from evalhouse.core.storage.connections import Connection, has_table

DUE_RECORDS = "scratch.settings.due_records"

# Age counts from the start or the load, whichever is earlier, so a wrong clock cannot keep text.
_DEADLINES = """
create or replace temp view own_deadlines as
with records as (
    select
        coalesce(whole_record_id, trace_id) as record_id,
        trace_id,
        least(make_timestamptz((min(started_ns) // 1000)::bigint), min(loaded_at)) as born_at,
    from raw.deliveries
    inner join raw.files using (file_id)
    where not is_copy and exists (from ages)
    group by record_id, trace_id
)

select record_id, records.trace_id, field, born_at + age as due_at
from records
cross join ages
left join raw.kept_runs using (record_id)
where list_contains(expired_fields, field) is not true
"""
_ALONE = "create or replace temp view deadlines as from own_deadlines"
# A conversation's identifiers go with its last run's, or it would fall into two.
_IN_CONVERSATIONS = """
create or replace temp view deadlines as
with conversations as (
    select trace_id, 'identifiers' as field, min((conversation_id, tenant)) as conversation
    from (select unnest(trace_ids) as trace_id, conversation_id, tenant from agent_runs)
    where conversation_id is not null and 'identifiers' in (select field from ages)
    group by trace_id
)

select record_id, trace_id, field, due_at
from own_deadlines
anti join conversations using (trace_id, field)
union all
select record_id, trace_id, field, max(due_at) over (partition by conversation)
from own_deadlines
inner join conversations using (trace_id, field)
"""
_POSTPONE = f"""
update {DUE_RECORDS}
set fields = list_filter(fields, lambda each: each != 'identifiers')
where record_id in (select record_id from deadlines where field = 'identifiers' and due_at > now());

delete from {DUE_RECORDS} where fields = []
"""
_STRAY_DEADLINES = f"""
create or replace temp view stray_deadlines as
with remarks as (
    select run_id, file_id, note as text, ['notes'] as fields from raw.labels
    union all
    select run_id, file_id, reason, ['notes', 'messages'] from raw.judgments
    union all
    select run_id, file_id, text, ['notes', 'messages'] from raw.feedback
)

select run_id, field, min(loaded_at) + any_value(age) as due_at
from remarks
inner join ages on list_contains(fields, field)
inner join raw.files using (file_id)
where
    text != '{EXPIRED}'
    and run_id not in (select run_id from agent_runs)
    and run_id not in (select alias from {RUN_ALIASES})
group by run_id, field
"""
_DUE = f"""
create or replace table {DUE_RECORDS} as
select record_id, trace_id, list(field) as fields
from deadlines
where due_at <= now()
group by all
"""
# The next run's signals rest on the messages before it, so they are kept at the same time.
_WITH_CONVERSATIONS = f"""
insert into {DUE_RECORDS} by name
select distinct trace_id
from agent_runs
where conversation_id in (
    select conversation_id
    from agent_runs
    semi join (from {DUE_RECORDS} where list_contains(fields, 'messages')) using (trace_id)
)
"""


def define_deadlines(db: Connection, retention: Retention) -> None:
    """Define `ages`, `deadlines`, and `stray_deadlines` for remarks whose run has not come."""
    ages = {
        "field": pa.array(retention.ages, pa.string()),
        "age": pa.array(retention.ages.values(), pa.duration("us")),
    }
    db.register("ages", pa.table(ages))
    db.execute(_DEADLINES)
    if has_table(db, "agent_runs"):
        db.execute(_IN_CONVERSATIONS)
        db.execute(_STRAY_DEADLINES)
    else:
        db.execute(_ALONE)


def write_due_records(db: Connection, retention: Retention) -> None:
    """List the records that expire in this build. dbt derives them once more before they do."""
    define_deadlines(db, retention)
    db.execute(_DUE)
    if has_table(db, "agent_runs"):
        db.execute(_WITH_CONVERSATIONS)


def confirm_due_records(db: Connection, retention: Retention) -> None:
    """Define the deadlines again, now that this build's runs may have continued a conversation."""
    define_deadlines(db, retention)
    db.execute(_POSTPONE)


def next_expiry(db: Connection, retention: Retention) -> datetime | None:
    if not retention.ages:
        return None
    define_deadlines(db, retention)
    [(due_at,)] = db.execute(
        "select least((select min(due_at) from deadlines), min(due_at)) from stray_deadlines"
    ).fetchall()
    return due_at if isinstance(due_at, datetime) else None
