{{ config(meta={'batch': 'rebuilt'}) }}

with tree as not materialized (
    select * from {{ in_part(ref('int_span_tree')) }}
),

-- A trace of nothing but plumbing, such as a health check, is no run.
idle_traces as (
    select run_key
    from tree
    semi join (from tree where is_plumbing and depth = 0) using (run_key)
    group by run_key
    having bool_and(kind = 'other')
),

-- A guardrail's model has a conversation of its own. It is the run's only if there is no other.
guarded_runs as (
    select distinct run_key
    from tree
    semi join (from tree where is_guarding and kind = 'model') using (run_key)
    where kind = 'model' and not is_guarding
),

steps as not materialized (
    select
        span_key,
        spans.span_row,
        spans.run_key,
        spans.trace_number,
        spans.id_prefix,
        spans.span_id,
        spans.has_shared_id,
        tree.depth,
        tree.is_delegated,
        tree.is_input_tokens_above,
        tree.is_output_tokens_above,
        tree.is_cost_usd_above,
        tree.is_plumbing is true as is_plumbing,
        tree.is_guarding is true as is_guarding,
        (tree.is_plumbing or (tree.is_guarding and guarded_runs.run_key is not null)) is true as is_aside,
        (tree.is_echo or calls.is_echo) is true as is_echo,
        if(calls.input_message_ids is null or calls.output_message_ids is null, tree.unread_messages, null)
            as unread_messages,
        tree.stated_input_tokens,
        tree.stated_cost_usd,
        tree.kind is not distinct from 'model' and calls.is_echo is not true as is_call,
        case
            when tree.is_echo or calls.is_echo or (spans.kind = 'model' and not is_call) then 'other'
            else coalesce(tree.kind, spans.kind)
        end as kind,
        nullif(coalesce(len(calls.input_message_ids), len(spans.input_message_ids)), 0)
            as history_length,
        coalesce(history_length, len(calls.output_message_ids), len(spans.output_message_ids), 0) > 0
        and not is_aside as has_messages,
        spans.position as stored_position,
        spans.started_ns,
        spans.ended_ns,
    from {{ ref('int_merged_spans') }} as spans
    left join tree using (span_key)
    left join {{ in_part(ref('int_repeated_calls')) }} as calls using (span_key)
    left join guarded_runs on spans.run_key = guarded_runs.run_key
    anti join idle_traces on spans.run_key = idle_traces.run_key
    where tree.is_evaluation is not true
)

select
    * exclude (is_call, history_length, stored_position, started_ns, ended_ns),
    row_number() over (
        partition by run_key
        order by
            trace_number,
            stored_position,
            started_ns,
            depth,
            ended_ns,
            if(is_call, history_length, null), -- on a coarse clock, the longer history is the later call
            span_id
    )::integer as position,
from steps
