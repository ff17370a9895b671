{{ config(meta={'batch': 'rebuilt'}) }}

with spans as not materialized (
    select * from {{ ref('int_spans') }}
),

-- Of several traces, one ends the run.
closing_spans as not materialized (
    from spans
    anti join (from {{ keyed(source('settings', 'links')) }} where not is_closing) using (run_key, trace_number)
),

-- Few spans speak for their run.
speakers as (
    select
        run_key,
        trace_number,
        span_key,
        span_id,
        position,
        depth,
        kind,
        status,
        error,
        parent_span_id is not null as has_parent,
        is_delegated,
        started_ns,
        ended_ns,
        input,
        answer,
        links.is_closing is not false as is_closing,
    from spans
    left join {{ keyed(source('settings', 'links')) }} as links using (run_key, trace_number)
    where coalesce(depth, 0) = 0 or kind = 'agent' or answer is not null
),

last_model_calls as (
    select run_key, max(position) as position, max(started_ns) as started_ns
    from closing_spans
    where kind = 'model' and status = 'ok' and not is_guarding
    group by run_key
),

-- A sub-agent answers its caller. If a model goes on after it, that was not the run's answer.
interim_answers as (
    select span_key
    from last_model_calls
    inner join (from speakers where kind = 'agent' and is_delegated) as agents using (run_key)
    where
        agents.ended_ns <= last_model_calls.started_ns
        and agents.started_ns < last_model_calls.started_ns
),

stated_answers as (
    select run_key, arg_min({'text': answer, 'span_id': span_id}, (depth, -position)) as answer
    from speakers
    anti join interim_answers using (span_key)
    where answer is not null and is_closing
    group by run_key
),

last_outputs as (
    from {{ in_part(ref('int_model_outputs')) }} semi join last_model_calls using (run_key, position)
),

-- Text beside a tool call is not an answer. Text after the result of a provider's own tool is.
model_answers as (
    select run_key, {'text': arg_max(content, place), 'span_id': any_value(span_id)} as answer
    from (
        from {{ with_text('last_outputs') }}
        qualify place > coalesce(max(place) filter (role = 'tool') over (partition by run_key), 0)
    )
    group by run_key
    having count(tool_calls) = 0 and count(content) > 0

    union all

    -- Without any model's words, the data that the root returned is the answer.
    select run_key, arg_max({'text': output, 'span_id': span_id}, position)
    from closing_spans
    anti join {{ in_part(ref('int_model_outputs')) }} using (run_key)
    where depth = 0 and kind in ('agent', 'other') and status = 'ok' and output is not null and not is_aside
    group by run_key
),

messages as not materialized (
    from {{ in_part(ref('int_messages')) }}
),

user_messages as (
    from messages
    left join (
        select run_key, min(position) as first_reply_at, min(span_position) as first_span_at
        from messages
        where role = 'assistant'
        group by run_key
    ) using (run_key)
    where role = 'user'
),

-- A turn's own question is the last one in the history that it begins with.
first_user_messages as (
    select
        run_key,
        arg_min(content, position) as input,
        arg_max(content, position) filter (position > first_reply_at and span_position = first_span_at)
            as question,
    from {{ with_text('user_messages') }}
    where content is not null
    group by run_key
),

stated_inputs as (
    select run_key, arg_min(input, (trace_number, depth, position)) as input
    from speakers
    anti join first_user_messages using (run_key)
    where input is not null and (kind = 'agent' or (kind = 'other' and depth = 0))
    group by run_key
),

heads as (
    select
        run_key,
        {% set topmost = "coalesce(depth, 1), has_parent, kind != 'agent', position" %}
        arg_min(span_key, (trace_number, {{ topmost }})) as root_key,
        arg_min({'status': status, 'error': error}, ({{ topmost }})) filter (is_closing) as root,
        arg_min({'status': status, 'error': error}, (depth, -position)) filter (kind = 'agent' and is_closing)
            as last_agent,
    from speakers
    group by run_key
),

runs as (
    select
        heads.*,
        first_user_messages.question,
        coalesce(first_user_messages.input, stated_inputs.input, added.input) as input,
        coalesce(
            stated_answers.answer,
            model_answers.answer,
            case when added.answer is not null then {'text': added.answer, 'span_id': null} end
        ) as answer,
        added.error as added_error,
    from heads
    left join first_user_messages using (run_key)
    left join stated_inputs using (run_key)
    left join stated_answers using (run_key)
    left join model_answers using (run_key)
    left join {{ ref('int_added_values') }} as added using (run_key)
)

-- Some frameworks mark a failure on the agent's span only, under a root that says nothing.
select
    run_key,
    root_key,
    input,
    question,
    {{ without_escapes('answer.text') }} as final_output,
    answer.span_id as answer_span_id,
    case
        when root.status in ('error', 'blocked') then root.status
        when answer is not null then 'answered'
        when last_agent.status in ('error', 'blocked') then last_agent.status
        when added_error is not null then 'error'
        else 'ended'
    end as terminal_state,
    coalesce(root.error, case when answer is null then coalesce(last_agent.error, added_error) end) as error,
from runs
