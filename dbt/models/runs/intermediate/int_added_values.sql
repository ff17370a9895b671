{{ config(materialized='ephemeral') }}

{% set columns = [
    'input', 'answer', 'error', 'started_ns', 'input_tokens', 'output_tokens',
] %}

select
    run_key,
    {% for column in columns %}
    arg_min({{ column }}, precedence) as {{ column }},
    {% endfor %}
    arg_min(cost_usd, precedence) filter (isfinite(cost_usd)) as cost_usd,
    arg_min({{ latency_of_span() }}, precedence) as latency_ms,
from {{ source('raw', 'spans') }} as stored
inner join (from {{ in_part(ref('int_current_spans')) }} where is_added) as added
    on stored.rowid = added.span_row
group by run_key
