{{ config(materialized='replace_runs', meta={'batch': 'rebuilt'}) }}

{% set usage = [
    'input_tokens', 'output_tokens', 'cache_read_tokens', 'cache_write_tokens', 'reasoning_tokens',
    'cost_usd',
] %}

select
    run_id,
    position,
    trace_id,
    span_id,
    parent_span_id,
    depth,
    kind,
    name,
    status,
    error,
    started_at,
    latency_ms,
    model as model_name,
    -- Other spans repeat their children's usage, and an analyst's sum must not count it twice.
    {% for column in usage %}
    case when kind in ('model', 'embedding') then {{ column }} end as {{ column }},
    {% endfor %}
    call_id,
    input,
    output,
    answer,
    retrieved_doc_ids,
    guardrail_action,
    attributes,
    resource,
from {{ ref('int_priced_spans') }}
inner join {{ in_part(ref('int_rebuilt_runs')) }} using (run_key)
