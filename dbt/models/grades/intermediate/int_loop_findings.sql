{{ config(materialized='ephemeral') }}

-- A retry after a timeout or a rate limit is no repeat.
with repeats as (
    select run_id, call_key
    from {{ ref('int_graded_calls') }}
    where retry_after is distinct from 'transient'
    group by run_id, call_key
    having count(*) > 1
),

-- Without a limit from the contract, a call that brings a new result is polling, not looping.
counted_repeats as (
    select
        calls.*,
        case when max_repeats is null then 'repeated_calls' else 'max_repeats' end as grader,
        coalesce(max_repeats, 2) as most,
        row_number() over (same_call order by position) as number,
        count(*) over same_call as call_count,
    from {{ ref('int_graded_calls') }} as calls
    semi join repeats using (run_id, call_key)
    inner join {{ graded_runs() }} using (run_id)
    inner join {{ source('grading', 'contracts') }} using (contract_id)
    where retry_after is distinct from 'transient'
    window same_call as (partition by run_id, call_key, case when max_repeats is null then result_key end)
),

echoes as (
    select
        run_id,
        position,
        span_id,
        tool_name,
        lag(tool_name) over in_order as other_tool,
        tool_name != other_tool
        and tool_name = lag(tool_name, 2) over in_order
        and result_key = lag(result_key, 2) over in_order as is_nothing_new,
        is_nothing_new and has_result as is_same_result,
        is_nothing_new and arguments = lag(arguments, 2) over in_order as is_same_call,
    from {{ ref('int_graded_calls') }}
    semi join (
        select run_id
        from {{ ref('int_graded_calls') }}
        group by run_id, tool_name, result_key
        having count(*) > 1
    ) using (run_id)
    where failure_kind is distinct from 'transient'
    window in_order as (partition by run_id order by position)
),

-- A B A B with equal calls and results, or A B A B A B with equal results whatever was asked.
alternations as (
    select run_id, position, span_id, tool_name, other_tool
    from echoes
    window in_order as (partition by run_id order by position)
    qualify
        sum(is_same_call::int) over (in_order rows 1 preceding) = 2
        or sum(is_same_result::int) over (in_order rows 3 preceding) = 4
),

endings as (
    select run_id, span_position, position as call_position, tool_name as ending
    from {{ with_contract(ref('int_part_calls')) }}
    where stop_after is not null and list_contains(stop_after, tool_name) and {{ has_succeeded() }}

    union all

    select run_id, position, 0, 'the answer'
    from {{ with_contract(graded(ref('trace_spans'))) }}
    where list_contains(stop_after, 'answer') and kind = 'other' and name = 'answer' and depth = 1

    union all

    -- A transcript's spans begin with those of its history.
    select run_id, if(history_spans > 0, history_spans + 1, 0), 2147483647, tool_name || ' in an earlier turn'
    from {{ with_contract(graded(source('grading', 'turns'))) }}
    inner join {{ first_successes() }} using (conversation)
    where first_turn < turn and list_contains(stop_after, tool_name)
),

first_endings as (
    select run_id, min((span_position, call_position)) as place, arg_min(ending, (span_position, call_position)) as ending
    from endings
    group by run_id
)

select {{ finding(
    'grader',
    "'Found ' || call_count || ' calls of ' || tool_name
        || coalesce(' with ' || " ~ shortened('arguments') ~ ", ', whose arguments were not recorded') || '.'",
    "case when arguments is null then 'abstain' else 'fail' end",
) }}
from counted_repeats
where number = most + 1

union all

select {{ finding(
    "'alternation'", "'Found ' || other_tool || ' and ' || tool_name || ' in turn, with no new result.'"
) }}
from alternations

union all

select {{ finding(
    "'unchanged_retry'",
    "'Found ' || tool_name || ' retried with '
        || coalesce('the same ' || " ~ shortened('arguments') ~ ", 'arguments that were not recorded') || '.'",
    "case when arguments is null then 'abstain' else 'fail' end",
) }}
from {{ ref('int_graded_calls') }}
where retry_after = 'invalid'

union all

select {{ finding("'stop_after'", "'Found ' || tool_name || ' after ' || ending || '.'") }}
from {{ ref('int_part_calls') }}
inner join first_endings using (run_id)
where (span_position, position) > place

union all

select {{ finding("'stop_after'", "'Found ' || tool_name || ', but earlier turns are missing.'", "'abstain'") }}
from {{ with_contract(in_conversation(ref('int_part_calls'))) }}
where lacks_turns and len(list_filter(stop_after, lambda name: name != 'answer')) > 0
