{{ config(materialized='replace_runs', meta={'batch': 'changed'}) }}

-- The batch holds whole conversations, and each belongs to the part of its last run.
with turns as (
    select
        run_id,
        conversation_id,
        tenant,
        -- Each attempt of a suite is a conversation, even if it shares its id with others.
        case when count(trial) > 0 then run_id end as attempt,
        max(turn) as turn,
        bool_or(lacks_turns) as lacks_turns,
    from {{ source('turns', 'conversation_traces') }}
    where conversation_id in (select conversation_id from {{ changed(ref('agent_runs')) }})
    group by run_id, conversation_id, tenant
),

conversations as (
    select
        turns.conversation_id,
        arg_max(run_id, turn) as run_id,
        arg_max(origin, turn) as origin,
        arg_max_null(task_id, turn) as task_id,
        arg_max(agent_version, turn) as agent_version,
        list(run_id order by turn) as run_ids,
        max(turn)::integer as turn_count,
        bool_or(lacks_turns) as lacks_turns,
        min(started_at) as started_at,
        {% for measure in ['latency_ms', 'input_tokens', 'output_tokens', 'cost_usd'] %}
        case when count({{ measure }}) = count(*) then sum({{ measure }} order by turn) end
            ::{{ 'bigint' if 'tokens' in measure else 'double' }} as {{ measure }},
        {% endfor %}
        sum(tool_call_count)::integer as tool_call_count,
        min(grade_policy) as grade_policy,
        {% for column in ['production_outcomes', 'user_feedback_signals'] %}
        list_reduce(
            list({{ column }} order by turn), lambda earlier, later: json_merge_patch(earlier, later)
        ) as {{ column }},
        {% endfor %}
        bool_or(has_negative_feedback) as has_negative_feedback,
    from {{ ref('eval_records') }}
    inner join turns using (run_id)
    group by turns.conversation_id, tenant, attempt
)

from {{ changed('conversations') }}
