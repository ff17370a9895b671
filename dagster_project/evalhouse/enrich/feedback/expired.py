"""Signals in messages that have expired: they stay as they were, without their words."""

from evalhouse.core.config.privacy import EXPIRED
from evalhouse.core.storage.changes import CHANGED_RUNS
from evalhouse.core.storage.connections import Connection

_SETTLED_RUNS = """
create or replace temp table settled_runs as
select run_id, record_id, searched_signals
from agent_runs
inner join raw.kept_runs on kept_as = record_id
where searched_signals is not null
"""
_RECALL = f"""
delete from scratch.main.extracted_signals
where coalesce(said_in_run_id, run_id) in (select run_id from settled_runs);

insert into scratch.main.extracted_signals by name
select *
from (
    select
        coalesce(other_run_id, run_id) as run_id,
        signal,
        strength,
        '{EXPIRED}' as evidence,
        if(is_said, '{EXPIRED}', null) as text,
        if(is_said, settled_runs.run_id, null) as said_in_run_id,
        message_position,
        extractor_version,
    from raw.kept_signals
    inner join settled_runs using (record_id)
)
semi join {CHANGED_RUNS} using (run_id);

delete from scratch.main.signal_searches where run_id in (select run_id from settled_runs);

insert into scratch.main.signal_searches
select run_id, searched_signals from settled_runs semi join {CHANGED_RUNS} using (run_id);
"""
# What counts as a run's own words, and not as history, depends on the run before it.
_KEEP = """
create or replace temp table settling_runs as
with in_order as (
    select run_id, lead(run_id) over conversation as next_run_id
    from agent_runs
    where conversation_id is not null
    window conversation as (partition by conversation_id, tenant order by started_at, run_id)
),

silenced as (
    select run_id from expiring_runs where list_contains(fields, 'messages')
)

select run_id, record_id, trace_id
from run_records
anti join (from raw.kept_runs where searched_signals is not null) using (record_id)
where run_id in (
    from silenced union select next_run_id from in_order semi join silenced using (run_id)
)
qualify row_number() over (partition by record_id order by run_id) = 1;

insert into raw.kept_signals by name
select
    record_id,
    trace_id,
    nullif(signals.run_id, settling_runs.run_id) as other_run_id,
    signal,
    strength,
    said_in_run_id is not null as is_said,
    message_position,
    extractor_version,
from user_feedback_signals as signals
inner join settling_runs on coalesce(said_in_run_id, signals.run_id) = settling_runs.run_id
where source != 'event';

insert into raw.kept_runs by name
select record_id, trace_id, []::varchar[] as expired_fields, []::varchar[] as naming_keys
from settling_runs
anti join raw.kept_runs using (record_id);

update raw.kept_runs
set searched_signals = coalesce(signals, [])
from settling_runs
left join scratch.main.signal_searches using (run_id)
where kept_runs.record_id = settling_runs.record_id
"""
_SILENCE = f"""
update user_feedback_signals
set evidence = '{EXPIRED}', text = if(text is null, null, '{EXPIRED}')
where
    source != 'event'
    and evidence is distinct from '{EXPIRED}'
    and coalesce(said_in_run_id, run_id) in (select run_id from settled_runs)
"""


def recall_signals(db: Connection) -> None:
    """Put the kept signals in place of those that were extracted from the same runs."""
    db.execute(_SETTLED_RUNS)
    db.execute(_RECALL)


def keep_signals(db: Connection) -> None:
    """Store what was found in the messages of `expiring_runs`, and of the runs that follow."""
    db.execute(_KEEP)


def silence_signals(db: Connection) -> None:
    """Take the words out of the published signals that are kept."""
    db.execute(_SETTLED_RUNS)
    db.execute(_SILENCE)
