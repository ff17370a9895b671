{{ config(materialized='ephemeral') }}

with events as (
    select
        run_id,
        position,
        span_id,
        kind,
        name,
        status,
        call_id,
        attributes ->> 'work_id' as work_id,
        nullif(attributes ->> 'receipt_id', '') as receipt_id,
        receipts as needs_receipt,
    from {{ with_contract(graded(ref('trace_spans'))) }}
    where
        kind in ('effect_claimed', 'effect_completed')
        and (receipts or duplicate_effects is not null)
),

calls as (
    select
        run_id,
        position,
        span_id,
        span_position,
        call_id,
        tool_name,
        {{ listed_name('list_concat(idempotency_keys, duplicate_effects)') }} as tool,
        {{ has_succeeded() }} as has_succeeded,
        arguments is null as is_unrecorded,
        list_contains(idempotency_keys, tool_name) as needs_key,
        list_contains(duplicate_effects, tool_name) as must_be_once,
        nullif(arguments ->> ('/' || idempotency_argument), '') as idempotency_key,
        case
            when starts_with(arguments, '{') then json_merge_patch(arguments, json_object(idempotency_argument, null))
            else arguments
        end::varchar as request,
        case when contains(result, '"receipt_id"') then try_cast(result as json) ->> 'receipt_id' end as receipt_id,
    from {{ with_contract(ref('int_part_calls')) }}
    where needs_key or must_be_once or (receipts and contains(result, '"receipt_id"'))
),

receipts as (
    select run_id, call_id, work_id
    from events
    where kind = 'effect_completed' and status = 'ok' and receipt_id is not null

    union all

    select run_id, call_id, null from calls where has_succeeded and receipt_id is not null
),

keyed_calls as (
    select
        *,
        first(idempotency_key) over (partition by run_id, tool, request order by position) as first_key,
        first(request) over (partition by run_id, tool, idempotency_key order by position) as first_request,
    from calls
    where needs_key
),

work as (
    select run_id, call_id, min(work_id) as work_id from events group by all
),

-- Equal receipts, or failing those an equal idempotency key, show that the effect happened once.
effects as (
    select
        calls.run_id,
        calls.tool,
        coalesce(completions.position, calls.span_position) as position,
        coalesce(completions.span_id, calls.span_id) as span_id,
        coalesce(work.work_id, calls.request) as subject,
        coalesce(completions.receipt_id, calls.receipt_id, calls.idempotency_key, calls.position::varchar) as effect,
    from calls
    left join work using (run_id, call_id)
    left join (from events where kind = 'effect_completed' and status = 'ok') as completions
        using (run_id, call_id)
    where must_be_once and has_succeeded
),

-- An effect in a production turn may repeat one of an earlier turn.
effects_in_turns as (
    select
        run_id,
        position,
        span_id,
        turn,
        tool_name,
        conversation,
        contract_id,
        case
            when starts_with(arguments, '{') then json_merge_patch(arguments, json_object(idempotency_argument, null))
            else arguments
        end::varchar as request,
        coalesce(
            case when contains(result, '"receipt_id"') then try_cast(result as json) ->> 'receipt_id' end,
            nullif(arguments ->> ('/' || idempotency_argument), ''),
            run_id
        ) as effect,
    from {{ successes_in_turns() }}
    inner join (
        select distinct conversation, contract_id, duplicate_effects, idempotency_argument
        from {{ with_contract(graded(source('grading', 'turns'))) }}
    ) using (conversation)
    where list_contains(duplicate_effects, tool_name) and not contains(arguments, '[expired]')
),

repeated_in_turns as (
    from effects_in_turns
    window same_request as (partition by conversation, contract_id, tool_name, request order by turn, position)
    qualify turn > first(turn) over same_request and effect != first(effect) over same_request
)

select {{ finding("'receipts'", "'Found none for the claim of ' || coalesce(work_id, name, 'an effect') || '.'") }}
from (from events where kind = 'effect_claimed' and needs_receipt) as claims
anti join receipts
    on
        claims.run_id = receipts.run_id
        and coalesce(claims.work_id = receipts.work_id, claims.call_id = receipts.call_id)

union all

select {{ finding(
    "'idempotency_keys'",
    "case
        when is_unrecorded then 'The arguments of ' || tool_name || ' were not recorded.'
        when idempotency_key is null then 'Found ' || tool_name || ' without a key.'
        when idempotency_key != first_key then 'Found ' || tool_name || ' repeated under a new key.'
        else 'Found ' || tool_name || ' with other arguments under a used key.'
    end",
    "case when is_unrecorded then 'abstain' else 'fail' end",
) }}
from keyed_calls
where idempotency_key is null or idempotency_key != first_key or request != first_request

union all

select {{ finding(
    "'duplicate_effects'",
    "'Found that ' || tool_name || ' took effect for ' || " ~ shortened('request') ~ " || ' in an earlier turn too.'",
) }}
from repeated_in_turns
semi join {{ graded_runs() }} using (run_id, contract_id)

union all

select {{ finding(
    "'duplicate_effects'",
    "'Found that ' || tool || ' took effect ' || count(distinct effect) || ' times for '
        || coalesce(" ~ shortened('subject') ~ ", 'arguments that were not recorded') || '.'",
    "case when subject is null then 'abstain' else 'fail' end",
    span_id='arg_max(span_id, (position, span_id))',
    position='max(position)',
) }}
from effects
group by run_id, tool, subject
having count(distinct effect) > 1
