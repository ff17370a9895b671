{{ config(materialized='replace_runs', meta={'batch': 'rebuilt'}) }}

with spans as not materialized (
    select * from {{ ref('int_spans') }}
),

calls as not materialized (
    select * from {{ in_part(ref('int_matched_calls')) }}
),

-- Calls of one turn may share an id or have none. Then the nth result answers the nth call.
requests_without_result as (
    select
        *,
        row_number() over (
            partition by run_key, request_position, call_id order by request_order
        ) as nth,
    from calls
    semi join (from calls where not has_output) using (run_key)
    qualify not has_output
),

-- A tool that the provider ran has its result in the very reply that asks for it.
tool_messages as (
    select messages.* replace (span_position + (hosted.run_key is not null)::int as span_position)
    from {{ in_part(ref('int_messages')) }} as messages
    semi join requests_without_result using (run_key)
    left join (
        select distinct run_key, position as span_position, message_row
        from {{ in_part(ref('int_model_outputs')) }}
        where role = 'tool'
    ) as hosted using (run_key, span_position, message_row)
    where role = 'tool'
),

shown_results as (
    select
        run_key,
        coalesce(tool_call_id, '') as call_key,
        span_position,
        row_number() over (partition by run_key, call_key order by position) as place,
        {'content': content, 'is_error': is_error} as message,
    from {{ with_text('tool_messages') }}
),

-- Where no span holds it, a call's result is what a later model call was shown for it.
results as (
    select requests.run_key, requests.request_order, shown_results.message
    from requests_without_result as requests
    asof inner join (
        select run_key, call_key, span_position, min(place) as place from shown_results group by all
    ) as firsts
        on
            requests.run_key = firsts.run_key
            and coalesce(requests.call_id, '') = firsts.call_key
            and requests.request_position < firsts.span_position
    inner join shown_results
        on
            firsts.run_key = shown_results.run_key
            and firsts.call_key = shown_results.call_key
            and firsts.place + requests.nth - 1 = shown_results.place
    where requests.request_position is not null
),

interruptions as (
    select
        run_key,
        max(position) filter (guardrail_action = 'block') as last_block_position,
        bool_or(kind = 'handoff') as has_handoff,
    from spans
    where kind in ('guardrail', 'handoff')
    group by run_key
),

described as (
    select
        calls.run_key,
        calls.request_order,
        coalesce(spans.span_id, calls.request_span_id) as span_id,
        coalesce(calls.execution_position, calls.request_position) as span_position,
        calls.request_span_id,
        coalesce(spans.call_id, calls.call_id) as call_id,
        coalesce(spans.name, calls.tool_name, 'unknown') as tool_name,
        -- What ran counts, unless the span lost the arguments' names.
        case
            when starts_with(spans.input, '{"') then spans.input
            else coalesce(calls.arguments, spans.input)
        end as arguments,
        -- A call that pauses and is never run again, yet has a result, was answered by a refusal.
        case
            when spans.status = 'waiting' then results.message is not null or resume_decision = 'blocked'
            when spans.is_silent and not was_paused then results.message.content not in ('', 'None', 'null')
            when spans.status is null then has_pause and resume_decision = 'blocked'
            when spans.status = 'blocked' then was_paused or resume_decision is not null
            else was_paused and resume_decision = 'blocked'
        end is true as is_refused,
        case
            when is_refused then 'blocked'
            when spans.status = 'open' then 'unanswered'
            when spans.is_silent and not was_paused and is_in_last_stretch and spans.input is not null
                then 'waiting'
            when spans.status = 'ok' and results.message.is_error then 'error'
            when spans.status is not null then spans.status
            when results.message.is_error then 'error'
            when results.message is not null then 'ok'
            when interruptions.last_block_position > calls.request_position then 'blocked'
            when has_pause then 'waiting'
            else 'unanswered'
        end as tool_call_status,
        case
            when is_refused then 'blocked'
            when tool_call_status in ('ok', 'error') then coalesce(resume_decision, if(was_paused, 'ok', null))
        end as resume_status,
        coalesce(spans.output, results.message.content) as result,
        spans.error,
        spans.started_at,
        spans.latency_ms,
    from calls
    left join (from spans where kind = 'tool') as spans
        on calls.run_key = spans.run_key and calls.execution_position = spans.position
    left join results
        on calls.run_key = results.run_key and calls.request_order = results.request_order
    left join interruptions on calls.run_key = interruptions.run_key
    -- Frameworks offer handoffs to the model as tools.
    where not coalesce(
        spans.span_id is null and has_handoff and starts_with(calls.tool_name, 'transfer_to_'),
        false
    )
),

decisions as materialized (
    select run_key, position, kind, call_id, status
    from spans
    where kind in ('approval', 'effect_completed') and call_id is not null
),

-- An approval that names its call counts if it is the last word before the call took effect.
deadlines as (
    select
        calls.run_key,
        calls.request_order,
        calls.call_id,
        coalesce(effects.position, if(tool_call_status in ('ok', 'error'), span_position, 2147483647))
            as deadline,
    from (from described semi join (from decisions where kind = 'approval') using (run_key, call_id)) as calls
    asof left join (from decisions where kind = 'effect_completed') as effects
        on calls.run_key = effects.run_key and calls.call_id = effects.call_id
            and calls.span_position < effects.position
),

named_approvals as (
    select deadlines.run_key, request_order, arg_max(status, position) as named_status
    from (from decisions where kind = 'approval') as approvals
    asof inner join deadlines
        on approvals.run_key = deadlines.run_key and approvals.call_id = deadlines.call_id
            and approvals.position < deadlines.deadline
    group by all
),

ordered as (
    select
        run_key,
        request_order,
        row_number() over (partition by run_key order by request_order)::integer as position,
    from described
),

-- Calls that one model turn asked for together are not retries of each other.
retries as (
    select
        run_key,
        request_order,
        lag(tool_call_status) over same_tool = 'error'
        and coalesce(lag(request_span_id) over same_tool != request_span_id, true) as is_retry,
    from described
    semi join (from described where tool_call_status = 'error') using (run_key, tool_name)
    window same_tool as (partition by run_key, tool_name order by request_order)
)

select
    run_id,
    position,
    span_id,
    span_position,
    request_span_id,
    call_id,
    tool_name,
    coalesce(try_cast(arguments as json), to_json(arguments)) as arguments,
    tool_call_status,
    {{ approval_word('coalesce(named_status, resume_status)') }} as approval,
    result,
    if(tool_call_status = 'ok', {{ is_empty_result('result') }}, null) as is_empty,
    error,
    is_retry is true as is_retry,
    started_at,
    latency_ms,
from described
inner join ordered using (run_key, request_order)
left join named_approvals using (run_key, request_order)
left join retries using (run_key, request_order)
inner join {{ in_part(ref('int_rebuilt_runs')) }} using (run_key)
