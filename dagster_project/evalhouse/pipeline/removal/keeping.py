"""Stores in the raw tables what was derived from text that is about to expire.

Later builds recall these grades, signals, names and links, since they can no longer derive them.
"""

from evalhouse.core.storage.changes import CONVERSATION_TRACES
from evalhouse.core.storage.connections import Connection
from evalhouse.enrich.graders.expired import TEXT_MACROS
from evalhouse.pipeline.removal.ages import DUE_RECORDS

_KEEP_GRADES = """
insert into raw.kept_grades by name
select
    record_id,
    trace_id,
    grader,
    grader_version,
    verdict,
    score,
    lasting_reason(grader, verdict, reason, fields) as reason,
    evidence_span_id,
    violation_count,
from run_grades
inner join expiring_runs using (run_id)
inner join (select run_id, tool_call_count from agent_runs) using (run_id)
anti join raw.kept_grades using (record_id, grader, grader_version)
where cannot_regrade(grader, fields, tool_call_count)
qualify row_number() over (partition by record_id, grader, grader_version order by run_id) = 1
"""
# The next run's signals are kept too: telling its own words from history takes this run's text.
_KEEP_SIGNALS = """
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
_KEEP_RUNS = f"""
insert into raw.kept_runs by name
select record_id, trace_id, []::varchar[] as expired_fields, []::varchar[] as naming_keys
from {DUE_RECORDS}
anti join raw.kept_runs using (record_id)
where record_id is not null;

update raw.kept_runs
set
    expired_fields = list_sort(expired_fields || due.fields),
    naming_keys = list_sort(list_distinct(
        naming_keys || ['work_id', 'receipt_id', 'progress_event', 'mcp.method.name']
        || (select list(distinct key) from scratch.settings.field_keys)
    ))
from {DUE_RECORDS} as due
where kept_runs.record_id = due.record_id;

update raw.kept_runs
set joined_to = traces.run_id, lacks_turns = traces.lacks_turns
from expiring_runs
inner join {CONVERSATION_TRACES} as traces using (run_id, trace_id)
where kept_runs.record_id = expiring_runs.record_id;

update raw.kept_runs
set naming_input = input
from expiring_runs
inner join agent_runs using (run_id)
where
    kept_runs.record_id = expiring_runs.record_id
    and list_contains(fields, 'messages')
    and is_named_by_input
"""


def keep_results(db: Connection) -> None:
    """Store what rests on the `fields` of `expiring_runs`, and mark those fields expired."""
    for statements in (TEXT_MACROS, _KEEP_GRADES, _KEEP_SIGNALS, _KEEP_RUNS):
        db.execute(statements)
