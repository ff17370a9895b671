{{ config(materialized='ephemeral') }}

with signals as (
    select * from {{ ref('int_signals') }}
),

-- A reply in the middle of a run is about the steps since the user last wrote. Calls are counted
-- from the end, because the messages may begin with the calls of earlier runs.
messages as (
    select run_id, position, role, span_id, coalesce(json_array_length(tool_calls), 0) as call_count
    from {{ ref('conversation_messages') }}
    semi join (from signals where message_position is not null) using (run_id)
),

exchanges as (
    select
        run_id,
        position as message_position,
        last_value(if(role = 'assistant', span_id, null) ignore nulls) over earlier as answer_span_id,
        sum(call_count) over (partition by run_id order by position desc)::bigint as later_call_count,
    from messages
    window earlier as (partition by run_id order by position)
    qualify role = 'user'
),

placed as materialized (
    select
        signals.*,
        row_number() over () as signal_number,
        coalesce(exchanges.answer_span_id, runs.answer_span_id) as answer_span_id,
        coalesce(runs.tool_call_count - exchanges.former_call_count, 0) as after_call,
        runs.tool_call_count - coalesce(exchanges.later_call_count, 0) as last_call,
        runs.run_id is not null as has_run,
        said_in.started_at as said_at,
    from signals
    left join (
        select
            *,
            lag(later_call_count) over (partition by run_id order by message_position)
                as former_call_count,
        from exchanges
    ) as exchanges using (run_id, message_position)
    left join (from {{ ref('agent_runs') }} semi join signals using (run_id)) as runs using (run_id)
    left join (from {{ ref('agent_runs') }} where run_id in (select said_in_run_id from signals))
        as said_in on signals.said_in_run_id = said_in.run_id and signals.message_position is null
),

empty_calls as (
    select run_id, position as call_position, is_empty as has_empty_result
    from {{ ref('tool_calls') }}
    semi join signals using (run_id)
    where is_empty
),

steps as (
    select
        run_id,
        position,
        span_id,
        call_position,
        status,
        name,
        case
            when event_type = 'guardrail' or status = 'blocked' then 'guardrail'
            when event_type = 'retrieval' or regexp_matches(name, '(?i)retriev|search_?(doc|kb|know)')
                then 'retrieval'
            else 'tool'
        end as stage,
        guardrail_action in ('block', 'modify') as has_intervened,
        coalesce(len(retrieved_doc_ids) = 0, has_empty_result) as is_empty,
    from {{ ref('trace_events') }}
    semi join signals using (run_id)
    left join empty_calls using (run_id, call_position)
    where event_type in ('guardrail', 'retrieval', 'tool_requested')
),

suspects as (
    select
        signal_number,
        steps.position,
        steps.span_id,
        stage,
        case
            when placed.span_id is not null then if(placed.span_id = steps.span_id, 1, null)
            when status = 'blocked' or has_intervened then 2
            -- An error that a later call of the same tool made good is not what the user saw.
            when
                (is_empty or status != 'ok')
                and steps.position = max(steps.position) over (partition by signal_number, name)
                then 3
            when signal in ('correction', 'abandonment') and stage != 'guardrail' then 4
        end as suspicion,
    from placed
    inner join steps using (run_id)
    where call_position is null or call_position between after_call + 1 and last_call
),

routes as (
    select signal_number, arg_min({'stage': stage, 'span_id': span_id}, (suspicion, -position)) as step
    from suspects
    where suspicion is not null
    group by signal_number
)

select
    placed.* exclude (signal_number, answer_span_id, after_call, last_call, has_run),
    case when has_run then coalesce(step.stage, 'answer') end as stage,
    coalesce(step.span_id, span_id, answer_span_id) as stage_span_id,
from placed
left join routes using (signal_number)
