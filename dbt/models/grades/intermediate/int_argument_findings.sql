{{ config(materialized='ephemeral') }}

with runs as (
    select run_id, contract_id, tenant, trace_status, conversation, turn, lacks_turns
    from {{ in_conversation(ref('int_part_runs')) }}
    semi join {{ contract_entries('argument_rules') }} using (contract_id)
),

checked as not materialized (
    select
        runs.*,
        rules.* exclude (contract_id),
        position,
        span_id,
        tool_name,
        arguments,
        json_extract(arguments, pointer)::varchar as value,
    from {{ ref('int_part_calls') }}
    inner join runs using (run_id, contract_id)
    inner join {{ contract_entries('argument_rules') }} as rules using (contract_id)
    where tool in ('*', tool_name)
),

bounded as (
    from checked where source_tool is not null
),

{% set subjects = "[''] || coalesce(arguments ->> '$.*', []) || [arguments ->> '$']" %}
-- Each bounded call beside the results before it: all of its own run, and of the earlier turns the
-- last, and the last with each value among its arguments.
subjects as (
    select conversation, turn, position, tool_name, arguments, result, unnest({{ subjects }}) as subject
    from {{ successes_in_turns() }}
    where tool_name in (select source_tool from bounded)
),

results_before as (
    select
        bounded.run_id, bounded.position, source_tool, source_pointer, bounded.arguments as later_arguments,
        earlier.arguments, earlier.result, (2147483647, earlier.position) as place,
    from (from {{ ref('int_part_calls') }} where {{ has_succeeded() }}) as earlier
    inner join bounded
        on
            bounded.run_id = earlier.run_id
            and bounded.source_tool = earlier.tool_name
            and bounded.position > earlier.position

    union all

    select
        later.run_id, later.position, source_tool, source_pointer, later.arguments,
        earlier.arguments, earlier.result, (earlier.turn::integer, earlier.position),
    from (select *, unnest({{ subjects }}) as subject from bounded where turn > 1) as later
    asof inner join (
        from subjects
        qualify row_number() over (partition by conversation, tool_name, subject, turn order by position desc) = 1
    ) as earlier
        on
            later.conversation = earlier.conversation
            and later.source_tool = earlier.tool_name
            and later.subject = earlier.subject
            and later.turn > earlier.turn
),

-- Of the earlier results, one about the same thing comes first: its arguments are among this call's.
bounds as (
    select
        run_id,
        position,
        source_tool,
        source_pointer,
        arg_max_null(
            try_cast(try_cast(result as json) ->> source_pointer as double),
            (coalesce(json_contains(later_arguments, arguments), false), place)
        ) as bound,
        arg_max_null(result is null, place) as is_unrecorded,
        arg_max_null(
            regexp_full_match(try_cast(result as json) ->> source_pointer, '{{ pseudonym_pattern() }}'), place
        ) as is_bound_hidden,
    from results_before
    group by all
),

compared as (
    select
        *,
        try_cast(trim(value, '"') as double) as amount,
        case
            when arguments is null then 'unrecorded'
            when value is null or value = 'null' then case when is_required then 'missing' end
            when grader = 'tenant_scope' then
                case
                    when tenant is null then 'no tenant'
                    when not list_contains(list_append(twins, value::json ->> '$'), tenant) then 'other tenant'
                end
            when not list_contains(one_of, value)
                and (twins is null or not list_has_any(twins, [each::json ->> '$' for each in one_of]))
                then 'wrong'
            when coalesce(min, max) is null and source_tool is null then null
            when regexp_full_match(value, '"{{ pseudonym_pattern() }}"') then 'hidden'
            when amount is null or not isfinite(amount) or amount < min or amount > max then 'wrong'
            when amount > bound then 'over'
            when bound is null and is_bound_hidden then 'hidden'
            when source_tool is not null and bound is null then 'unbounded'
        end as fault,
    from checked
    left join bounds using (run_id, position, source_tool, source_pointer)
    left join {{ source('grading', 'twins') }} as spellings on (value::json ->> '$') = spellings.text
),

scoped_events as (
    select run_id, position, span_id, attributes ->> 'tenant' as event_tenant
    from {{ with_contract(graded(ref('trace_spans'))) }}
    where has_tenant_scope and contains(attributes, '"tenant"')
)

select {{ finding(
    'grader',
    "case fault
        when 'unrecorded' then 'The arguments of ' || tool_name || ' were not recorded'
        when 'missing' then 'Found ' || tool_name || ' without ' || name
        else 'Found ' || tool_name || ' with ' || name || ' = ' || " ~ shortened('value') ~ " || case fault
            when 'no tenant' then ', but the run records no tenant'
            when 'hidden' then ', but redaction hides the number or its bound'
            when 'other tenant' then ' in a run for ' || tenant
            when 'over' then ', above the ' || " ~ number_text('bound') ~ " || ' that ' || source_tool || ' gave'
            when 'unbounded' then ', and no earlier result of ' || source_tool || ' that bounds it'
            else ''
        end
    end || '.'",
    "case
        when fault in ('unrecorded', 'no tenant', 'hidden') then 'abstain'
        when fault = 'unbounded' and (is_unrecorded or lacks_turns or trace_status != 'ok') then 'abstain'
        else 'fail'
    end",
) }}
from compared
where fault is not null

union all

select {{ finding("'tenant_scope'", "'Found a step for ' || event_tenant || ' in a run for ' || tenant || '.'") }}
from scoped_events
inner join runs using (run_id)
left join {{ source('grading', 'twins') }} as spellings on event_tenant = spellings.text
where not list_contains(list_append(twins, event_tenant), tenant)
