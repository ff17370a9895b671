{{ config(materialized='scratch_view') }}

{% set usage = [
    'input_tokens', 'output_tokens', 'cache_read_tokens', 'cache_write_tokens', 'reasoning_tokens',
] %}
{% set as_stored = [
    'trace_id', 'span_id', 'parent_span_id', 'file_id', 'is_whole', 'name', 'status', 'error',
    'defect', 'started_ns', 'ended_ns', 'call_id', 'input', 'output', 'answer', 'guardrail_action',
] %}
{% set shared = ['model', 'input_message_ids', 'output_message_ids'] %}

with steps as not materialized (
    select * exclude (span_id) from {{ in_part(ref('int_steps')) }}
),

stored as (
    {{ with_stored(
        'steps',
        as_stored + usage + shared + ['latency_ms', 'cost_usd', 'doc_ids', 'attributes', 'resource'],
    ) }}
)

select
    stored.* exclude (span_row, doc_ids) replace (
        {% for column in usage %}
        coalesce(calls.{{ column }}, stored.{{ column }})::bigint as {{ column }},
        {% endfor %}
        {% for column in ['model', 'call_id', 'output'] %}
        coalesce(calls.{{ column }}, stored.{{ column }}) as {{ column }},
        {% endfor %}
        {% for column in ['input_message_ids', 'output_message_ids'] %}
        if(is_aside, null, coalesce(calls.{{ column }}, stored.{{ column }})) as {{ column }},
        {% endfor %}
        if(is_aside, null, coalesce(calls.input, stored.input)) as input,
        if(is_plumbing or is_guarding, null, answer) as answer,
        coalesce(stored.error, calls.error) as error,
        coalesce(calls.cost_usd, case when isfinite(stored.cost_usd) then stored.cost_usd end)
            as cost_usd,
        {{ latency_of_span() }} as latency_ms,
        case when status not in ('ok', 'silent') then status when calls.has_failed then 'error' else 'ok' end
            as status,
        attributes::json as attributes,
        case when depth = 0 or kind = 'agent' then resource::json end as resource
    ),
    {{ instant('started_ns') }} as started_at,
    stored.status = 'silent' and calls.has_failed is not true as is_silent,
    kind = 'approval' and name is not distinct from '(resume)' as is_resume,
    doc_ids::json::varchar[] as retrieved_doc_ids,
from stored
left join {{ in_part(ref('int_repeated_calls')) }} as calls using (span_key)
