{{ config(materialized='replace_runs', meta={'batch': 'rebuilt'}) }}

with messages as (
    select messages.*, steps.span_id
    from {{ in_part(ref('int_messages')) }} as messages
    inner join {{ in_part(ref('int_steps')) }} as steps
        on messages.run_key = steps.run_key and messages.span_position = steps.position
)

select
    run_id,
    position,
    span_id,
    span_position,
    role,
    content,
    tool_calls::json as tool_calls,
    tool_call_id,
    is_error,
from {{ with_text('messages') }}
inner join {{ in_part(ref('int_rebuilt_runs')) }} using (run_key)
