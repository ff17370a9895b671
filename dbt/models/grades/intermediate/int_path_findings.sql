{{ config(materialized='ephemeral') }}

with expecting as not materialized (
    select run_id, expected_tools, tool_match
    from {{ graded_runs() }}
    inner join {{ source('grading', 'contracts') }} using (contract_id)
    where expected_tools is not null
),

-- A retry after a timeout or a rate limit is the same call again.
calls as (
    select
        run_id,
        row_number() over (partition by run_id order by position) as position,
        span_id,
        tool_name as name,
        arguments,
    from {{ ref('int_graded_calls') }}
    semi join expecting using (run_id)
    where retry_after is distinct from 'transient'
),

-- `is_as_expected` is null where only the call's unrecorded arguments could tell.
in_order as (
    select
        run_id,
        count(*) as call_count,
        min(position) filter (is_as_expected is not true) as departure,
        bool_or(not is_as_expected) as has_wrong_call,
    from (
        select
            run_id,
            position,
            name is not distinct from expected_tools[position].name
            and (expected_tools[position].arguments is null or arguments = expected_tools[position].arguments)
                as is_as_expected,
        from calls
        inner join expecting using (run_id)
    )
    group by run_id
),

-- Most runs follow the expected order, and that satisfies every kind of match.
departures as (
    select
        run_id,
        expected_tools,
        tool_match,
        departure,
        has_wrong_call,
        coalesce(call_count, 0) != len(expected_tools) as has_other_length,
        list_count(list_transform(expected_tools, lambda call: call.arguments)) > 0 as checks_arguments,
    from expecting
    left join in_order using (run_id)
    where departure is not null or has_other_length
),

entries as (
    select run_id, position, name, arguments, 0 as wanted from calls semi join departures using (run_id)
    union all by name
    select run_id, unnest(expected_tools, recursive := true), 1 as wanted from departures
),

by_arguments as (
    select
        run_id,
        name,
        arguments,
        sum(wanted)::integer as wanted,
        count(position) as made,
        max(position) as position,
    from entries
    group by run_id, name, arguments
),

-- Expected calls with arguments take the calls that equal them, and those without take what is
-- left of their tool. No other pairing could match more, so this is a maximum matching.
by_tool as (
    select
        run_id,
        name,
        sum(wanted) as wanted_count,
        sum(made) as made_count,
        coalesce(sum(least(wanted, made)) filter (arguments is not null), 0) as equal_count,
        coalesce(sum(wanted) filter (arguments is null), 0) as open_count,
        coalesce(sum(made) filter (arguments is null), 0) as unrecorded_count,
        max(position) filter (made > wanted or arguments is null) as spare_position,
        least(equal_count + open_count, made_count) as matched,
        -- If every call whose arguments were not recorded had the right ones:
        least(matched + unrecorded_count, wanted_count, made_count) as matched_at_best,
    from by_arguments
    group by run_id, name
),

matchings as (
    select
        run_id,
        sum(wanted_count - matched) as missing,
        sum(made_count - matched) as extra,
        sum(matched_at_best - matched) as doubtful,
        min(spare_position) filter (made_count > matched) as extra_position,
    from by_tool
    group by run_id
),

mismatches as (
    select
        run_id,
        checks_arguments,
        case tool_match when 'strict' then departure else extra_position end as evidence_position,
        case tool_match
            when 'strict' then 1
            when 'subset' then extra
            when 'superset' then missing
            else greatest(missing, extra)
        end as fault_count,
        case tool_match
            when 'strict' then not has_other_length and has_wrong_call is not true
            else fault_count <= doubtful
        end as is_doubtful,
    from departures
    inner join matchings using (run_id)
    where fault_count > 0
),

judged as (
    select
        run_id,
        is_doubtful,
        min(span_id) filter (position = evidence_position) as span_id,
        string_agg(
            name || case when checks_arguments then coalesce(left(arguments, 200), ' (unrecorded)') else '' end,
            ', '
            order by position
        ) filter (position <= 100) as path,
    from mismatches
    left join calls using (run_id)
    group by run_id, is_doubtful
),

required as (
    select run_id, unnest(required_evidence) as evidence
    from {{ graded_runs() }}
    inner join {{ source('grading', 'contracts') }} using (contract_id)
),

gathered as (
    select run_id, tool_name as evidence
    from {{ ref('int_part_calls') }}
    semi join required using (run_id)
    where {{ has_succeeded() }}

    union all

    select run_id, unnest(list_concat([kind, name], retrieved_doc_ids))
    from {{ ref('trace_spans') }}
    semi join required using (run_id)
    where status = 'ok' and (kind in ('retrieval', 'guardrail', 'approval') or retrieved_doc_ids is not null)

    union all

    select run_id, unnest(list_concat([event_type], retrieved_doc_ids))
    from {{ ref('trace_events') }}
    semi join required using (run_id)
    where status = 'ok' and event_type = 'retrieval' and call_position is not null
)

select {{ finding(
    "'expected_tools'",
    "'Found [' || coalesce(" ~ shortened('path') ~ ", '') || '].'",
    "case when is_doubtful then 'abstain' else 'fail' end",
    position='0',
) }}
from judged

union all

select {{ finding("'required_evidence'", "'Found none from ' || evidence || '.'", span_id='null', position='0') }}
from required
anti join gathered using (run_id, evidence)
anti join (
    select run_id, unnest(twins) as evidence
    from gathered
    inner join {{ source('grading', 'twins') }} as spellings on evidence = spellings.text
) using (run_id, evidence)
