"""Lays the batch out as conversations: each thing a user said, once, and the run it answers."""

from evalhouse.core.storage.changes import CHANGED_RUNS
from evalhouse.core.storage.connections import Connection

# A conversation is named after its first run. Trials of a suite may share an id, but no user.
_RUNS = f"""
create or replace temp table conversation_runs as
with message_counts as (
    select run_id, count(*) as user_message_count
    from conversation_messages
    semi join {CHANGED_RUNS} using (run_id)
    where role = 'user'
    group by run_id
    having count(*) > 1
),

runs as (
    select
        run_id,
        origin,
        started_at,
        input is not null as has_input,
        coalesce(user_message_count, 1) as user_message_count,
        nullif(conversation_id, '') as conversation_id,
        tenant,
        case when origin = 'suite' then (agent_version, task_id, trial)::varchar end as attempt,
    from agent_runs
    semi join {CHANGED_RUNS} using (run_id)
    left join message_counts using (run_id)
    where superseded_by is null
)

select
    * exclude (tenant, attempt),
    first_value(run_id) over in_order as conversation,
    row_number() over in_order as run_number,
    lag(run_id) over in_order as previous_run_id,
    lead(run_id) over in_order as next_run_id,
from runs
where conversation_id is not null
window in_order as (
    partition by conversation_id, tenant, origin, attempt
    order by started_at, user_message_count, length(run_id), run_id
)

union all

select * exclude (tenant, attempt), run_id, 1, null, null from runs where conversation_id is null
"""

_TURNS = """
create or replace temp table turns as
with long_runs as (
    select runs.run_id, present.root_span_id, previous.final_output as previous_answer
    from conversation_runs as runs
    inner join agent_runs as present using (run_id)
    left join agent_runs as previous on runs.previous_run_id = previous.run_id
    where user_message_count > 1
),

messages as (
    select
        run_id,
        position,
        span_position,
        role,
        case when role = 'user' then content end as text,
        role = 'assistant' and content = previous_answer as is_previous_answer,
        role in ('system', 'developer') or tool_calls is not null as is_before_prompt,
        span_id = root_span_id as is_transcript,
    from conversation_messages
    inner join long_runs using (run_id)
),

user_messages as (
    select
        *,
        count(*) filter (role = 'assistant') over in_order as answer_count,
        count(*) filter (is_previous_answer) over in_order as echo_count,
        -- Among spans, a `user` message in such a place is one model's prompt to another.
        not is_transcript and lag(is_before_prompt) over in_order as is_prompt,
    from messages
    window in_order as (partition by run_id order by position rows unbounded preceding)
    qualify text is not null
),

spoken as (
    select
        run_id,
        position,
        text,
        answer_count,
        answer_count = max(answer_count) over run as is_latest,
        -- What came before the previous run's answer, or before this run's first model call.
        (echo_count = 0 and max(echo_count) over run > 0)
        or answer_count < max(answer_count) filter (is_given and not is_transcript) over run
            as is_history,
    from (
        select *, span_position = min(span_position) over (partition by run_id) as is_given
        from user_messages
    )
    where is_given or is_prompt is not true
    window run as (partition by run_id)

    union all

    select run_id, 0, input, 0, true, false
    from agent_runs
    semi join (
        from conversation_runs
        where user_message_count = 1 and coalesce(previous_run_id, next_run_id) is not null
    ) using (run_id)
    where input is not null
),

located as materialized (
    select spoken.*, conversation, run_number, previous_run_id
    from spoken
    inner join conversation_runs using (run_id)
),

repeated as (
    select later.run_id, later.position
    from (from located where not is_latest and run_number > 1) as later
    semi join located as earlier
        on
            later.conversation = earlier.conversation
            and later.text = earlier.text
            and later.run_number > earlier.run_number
),

said as (
    select
        *,
        lag(text) over in_order as previous_text,
        -- A run's opening messages answer the run before it, and never the run itself.
        answer_count > min(answer_count) over (partition by run_id) as is_within_run,
    from located
    anti join repeated using (run_id, position)
    where is_history is not true
    window in_order as (partition by conversation order by run_number, position)
)

select
    conversation,
    run_number,
    run_id as said_in_run_id,
    position,
    if(is_within_run, run_id, previous_run_id) as run_id,
    text,
    previous_text,
from said
"""

# Few steps need the answer itself, so it is looked up only for the rows that ask for it.
_WITH_ANSWERS = """
create or replace temp macro with_answers(some_turns) as table
select
    asking.*,
    if(asking.run_id = said_in_run_id, answers.content, agent_runs.final_output) as answer,
from query_table(some_turns) as asking
asof left join (
    from conversation_messages
    where
        role = 'assistant'
        and content is not null
        and run_id in (select run_id from query_table(some_turns) where run_id = said_in_run_id)
) as answers on asking.said_in_run_id = answers.run_id and asking.position > answers.position
left join agent_runs on asking.run_id = agent_runs.run_id
"""


def find_turns(db: Connection) -> None:
    """Fill the temporary tables `conversation_runs` and `turns`. A lone message is no turn."""
    db.execute(_RUNS)
    db.execute(_TURNS)
    db.execute(_WITH_ANSWERS)
