{{ config(materialized='ephemeral') }}

{# How agents without tool calling write a command for their harness to run. #}
{% set command_fence = '```[ \\t]*(\\w*bash\\w*|sh|shell|zsh|powershell|cmd|tool\\w*|action|command)\\s' %}
{% set command_markup = '<(tool_call|tool_use|function_calls?|execute\\w*)>|<function=|(^|\\n)Action Input:' %}
{% set ends_with_fence = '```\\s*(<[^<>]*>\\s*)?$' %}
{# A span's attribute that seems to hold calls, and not what could or should be called. #}
{% set calls_key = '(tool|function)s?[_ .-]?(call|use|invocation|execution)|(used|called)_?tools|(^|[.])tool[_.]?name$' %}
{% set other_key = 'expect|gold|ideal|reference|allow|forbid|available|max|limit|choice|schema|definition|usage|token|config|request|param|outcomes|cohorts' %}

with stated as (
    select
        run_id,
        model_call_count,
        has_tool_rules,
        attributes ->> 'unread_tool_calls' as unread_key,
        (attributes ->> 'tool_calls') is not distinct from '[]' as states_none,
    from {{ with_contract(ref('int_part_runs')) }}
    where tool_call_count = 0
),

unread_attributes as (
    select run_id, min(key) as key
    from (
        select run_id, unnest(map_entries(attributes::map(varchar, varchar)), max_depth := 2)
        from {{ ref('trace_spans') }}
        semi join (from stated where has_tool_rules and not states_none) using (run_id)
        where regexp_matches(attributes, '(?i)tool|function')
    )
    where
        regexp_matches(key, '(?i){{ calls_key }}')
        and not regexp_matches(key, '(?i){{ other_key }}')
        and lower(value) not in ('', '0', '0.0', '[]', '{}', 'true', 'false', 'null', 'none', 'auto')
    group by run_id
),

runs as (
    select stated.* replace (coalesce(unread_key, key) as unread_key)
    from stated
    left join unread_attributes using (run_id)
),

turns as (
    select
        run_id,
        regexp_matches(content, '{{ command_markup }}') as has_markup,
        regexp_matches(content, '(?i){{ command_fence }}') as has_command,
        regexp_matches(content, '{{ ends_with_fence }}') as ends_with_fence,
        role,
        position,
    from {{ ref('conversation_messages') }}
    semi join (from runs where has_tool_rules and model_call_count > 0 and not states_none) using (run_id)
),

-- A code block in the last message is mostly an answer. In an earlier one, it got a reply.
commanding_runs as (
    select distinct run_id, true as writes_commands
    from (select *, position < max(position) over (partition by run_id) as has_reply from turns)
    where
        role = 'assistant'
        and (has_markup or if(has_reply, has_command or ends_with_fence, has_command and ends_with_fence))
)

select
    run_id,
    case
        when unread_key is not null
            then 'The run seems to hold tool calls under `' || {{ shortened('unread_key') }}
                || '`, which is not read. Put them under `tool_calls`.'
        when writes_commands
            then 'The agent seems to write its commands as text, and no call is recorded. '
                || 'Record them under `tool_calls`, or give `"tool_calls": []` if it ran none.'
        else 'The run records no steps. Record its `tool_calls`, as `[]` if it made none, or its `messages`.'
    end as unseen_reason,
from runs
left join commanding_runs using (run_id)
where unread_key is not null or writes_commands or (model_call_count = 0 and not states_none)
