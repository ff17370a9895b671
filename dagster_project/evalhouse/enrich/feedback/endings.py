"""Finds signals in how conversations end: with a handoff to a person, or with silence."""

from evalhouse.core.config.feedback import Feedback
from evalhouse.core.storage.connections import Connection
from evalhouse.enrich.feedback.phrases import HANDOFF_TOOLS

# A handoff that the user asked for is already counted, with the answer that drove them to it.
_HANDOFFS = """
insert into found by name
select
    run_id,
    'escalation' as signal,
    0.5 as strength,
    'handed off by ' || min(tool_name) as evidence,
from tool_calls
semi join conversation_runs using (run_id)
where
    regexp_matches(tool_name, $handoff_tools)
    and tool_call_status not in ('blocked', 'waiting')
    and run_id not in (select said_in_run_id from found where signal = 'escalation')
group by run_id
"""

# The clock is the newest run, not the time of the build, so the same data gives the same signals.
_ABANDONMENTS = r"""
insert into found by name
with last_runs as (
    select
        run_id,
        user_message_count,
        conversation_id is not null or user_message_count > 1 as would_show_reply,
    from conversation_runs
    where
        origin = 'production'
        and has_input
        and next_run_id is null
        and (
            conversation_id is null
            or started_at is null
            or started_at + to_minutes($minutes)
            <= (select max(started_at) from agent_runs where origin = 'production')
        )
),

last_calls as (
    select
        run_id,
        arg_max(tool_name, position) as tool_name,
        arg_max(tool_call_status, position) as status,
    from tool_calls
    semi join last_runs using (run_id)
    group by run_id
),

spoke_after_calls as (
    select run_id
    from conversation_messages
    semi join (from last_runs where user_message_count > 1) using (run_id)
    group by run_id
    having max(position) filter (role = 'user') > max(position) filter (tool_calls is not null)
),

endings as (
    select
        run_id,
        tool_name,
        case
            when coalesce(final_output, '') = '' then 'no answer'
            when not would_show_reply then null
            when status != 'ok' then 'a failed call'
            when
                regexp_matches(right(final_output, 8), '\?\s*$')
                and not regexp_matches(final_output, '(?i)(anything|something|what) else')
                then 'an open question'
        end as loose_end,
    from last_runs
    inner join last_calls using (run_id)
    inner join agent_runs using (run_id)
    anti join spoke_after_calls using (run_id)
    where not regexp_matches(tool_name, $handoff_tools)
)

select
    run_id,
    'abandonment' as signal,
    0.4 as strength,
    'silence after ' || tool_name || ' and ' || loose_end as evidence,
from endings
where loose_end is not null
"""


def find_in_endings(db: Connection, settings: Feedback) -> None:
    """Add to `found`, which must already hold the requests for a person."""
    handoff_tools = {"handoff_tools": HANDOFF_TOOLS}
    db.execute(_HANDOFFS, handoff_tools)
    db.execute(_ABANDONMENTS, {**handoff_tools, "minutes": settings.abandoned_after_minutes})
