{{ config(meta={'batch': 'rebuilt'}) }}

with steps as not materialized (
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
        spans.kind = 'model' and tree.depth is not null and calls.is_echo is not true as is_call,
        case
            when tree.is_tool_echo or (spans.kind = 'model' and not is_call) then 'other'
            else spans.kind
        end as kind,
        nullif(coalesce(len(calls.input_message_ids), len(spans.input_message_ids)), 0)
            as history_length,
        coalesce(history_length, len(calls.output_message_ids), len(spans.output_message_ids), 0) > 0
            as has_messages,
        spans.position as stored_position,
        spans.started_ns,
        spans.ended_ns,
    from {{ ref('int_merged_spans') }} as spans
    left join {{ in_part(ref('int_span_tree')) }} as tree using (span_key)
    left join {{ in_part(ref('int_repeated_calls')) }} as calls using (span_key)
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
