{{ config(materialized='scratch_view') }}

with spans as not materialized (
    select span_key, span_row, run_key, trace_number, id_prefix, has_shared_id
    from {{ in_part(ref('int_current_spans')) }}
    where not is_fragment
)

{{ with_stored('spans', [
    'span_id', 'parent_span_id', 'position', 'kind', 'name', 'started_ns', 'ended_ns', 'model',
    'response_id', 'input_tokens', 'output_tokens', 'cache_read_tokens', 'cache_write_tokens',
    'reasoning_tokens', 'cost_usd', 'input_message_ids', 'output_message_ids', 'is_whole', 'attributes',
]) }}
