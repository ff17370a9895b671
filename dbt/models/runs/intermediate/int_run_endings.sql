{{ config(meta={'batch': 'rebuilt'}) }}

with spans as not materialized (
    select * from {{ ref('int_spans') }}
),

-- Few spans speak for their run.
speakers as (
    select
        run_key,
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
    from spans
    where coalesce(depth, 0) = 0 or kind = 'agent' or answer is not null
),

last_model_calls as (
    select run_key, max(position) as position, max(started_ns) as started_ns
    from spans
    where kind = 'model' and status = 'ok'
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
    where answer is not null
    group by run_key
),

last_outputs as (
    from {{ in_part(ref('int_model_outputs')) }} semi join last_model_calls using (run_key, position)
),

-- Text beside a tool call is not an answer.
model_answers as (
    select run_key, {'text': arg_max(content, place), 'span_id': any_value(span_id)} as answer
    from {{ with_text('last_outputs') }}
    group by run_key
    having count(tool_calls) = 0 and count(content) > 0
),

user_messages as (
    from {{ in_part(ref('int_messages')) }} where role = 'user'
),

first_user_messages as (
    select run_key, arg_min(content, position) as input
    from {{ with_text('user_messages') }}
    where content is not null
    group by run_key
),

stated_inputs as (
    select run_key, arg_min(input, (depth, position)) as input
    from speakers
    anti join first_user_messages using (run_key)
    where input is not null and (kind = 'agent' or (kind = 'other' and depth = 0))
    group by run_key
),

heads as (
    select
        run_key,
        arg_min(
            {'span_key': span_key, 'status': status, 'error': error},
            (coalesce(depth, 1), has_parent, kind != 'agent', position)
        ) as root,
        arg_min({'status': status, 'error': error}, (depth, -position)) filter (kind = 'agent')
            as last_agent,
    from speakers
    group by run_key
),

runs as (
    select
        heads.*,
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
    root.span_key as root_key,
    input,
    answer.text as final_output,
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
