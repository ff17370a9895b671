{{ config(materialized='replace_runs', meta={'batch': 'rebuilt'}) }}

with spans as not materialized (
    select * from {{ ref('int_spans') }}
),

calls as not materialized (
    select * from {{ keyed(ref('tool_calls')) }}
),

events as (
    select
        run_key,
        span_id,
        position as span_position,
        0 as step,
        case kind when 'model' then 'model_call' else kind end as event_type,
        coalesce(name, model) as name,
        case status when 'open' then 'unanswered' else status end as status,
        call_id,
        retrieved_doc_ids,
        guardrail_action,
        started_at,
        latency_ms,
    from spans
    where kind not in ('agent', 'tool', 'embedding', 'other')

    union all by name

    select
        run_key,
        span_id,
        span_position,
        2 * position as step,
        'tool_requested' as event_type,
        tool_name as name,
        tool_call_status as status,
        call_id,
        position as call_position,
        started_at,
    from calls

    union all by name

    -- Some frameworks show an approval only by a call that pauses and then runs, or is refused.
    select
        run_key,
        span_id,
        span_position,
        2 * position + 0.5 as step,
        'approval' as event_type,
        tool_name as name,
        if(approval = 'granted', 'ok', 'blocked') as status,
        call_id,
        position as call_position,
        started_at,
    from calls
    anti join (from spans where kind = 'approval') using (run_key)
    where approval is not null

    union all by name

    -- Most sources say only that a tool ran. Some record its effect as an event of its own.
    select
        calls.run_key,
        calls.span_id,
        calls.span_position,
        2 * calls.position + 1 as step,
        'effect_completed' as event_type,
        calls.tool_name as name,
        calls.tool_call_status as status,
        calls.call_id,
        calls.position as call_position,
        tools.retrieved_doc_ids,
        calls.started_at,
        calls.latency_ms,
    from calls
    anti join (from spans where kind = 'effect_completed') as effects
        on
            calls.run_key = effects.run_key
            and coalesce(calls.call_id, calls.tool_name) = coalesce(effects.call_id, effects.name)
    left join (from spans where kind = 'tool' and retrieved_doc_ids is not null) as tools
        on calls.run_key = tools.run_key and calls.span_position = tools.position
    where calls.tool_call_status in ('ok', 'error')

    union all by name

    -- A call of a tool that the config names a retriever, unless a span inside it says as much.
    select
        run_key,
        span_id,
        span_position,
        2 * position + 1.5 as step,
        'retrieval' as event_type,
        tool_name as name,
        tool_call_status as status,
        call_id,
        position as call_position,
        {{ document_ids('result') }} as retrieved_doc_ids,
        started_at,
        latency_ms,
    from calls
    semi join {{ source('settings', 'span_roles') }} on role = 'retriever' and tool_name glob pattern
    anti join (select run_key, parent_span_id as span_id from spans where kind = 'retrieval')
        using (run_key, span_id)
    where tool_call_status in ('ok', 'error')

    union all by name

    select
        run_key,
        answer_span_id as span_id,
        span_count + 1 as span_position,
        0 as step,
        'answer' as event_type,
        'ok' as status,
    from {{ keyed(ref('agent_runs')) }}
    where final_output is not null
),

ordered as (
    select
        *,
        row_number() over (partition by run_key order by span_position, step)::integer as position,
    from events
)

select
    run_id,
    position,
    span_id,
    event_type,
    name,
    status,
    call_id,
    call_position,
    retrieved_doc_ids,
    guardrail_action,
    started_at,
    latency_ms,
from ordered
inner join {{ in_part(ref('int_rebuilt_runs')) }} using (run_key)
