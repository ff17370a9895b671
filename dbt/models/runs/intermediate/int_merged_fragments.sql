{{ config(meta={'batch': 'rebuilt'}) }}

{% set replaceable = [
    'parent_span_id', 'name', 'error', 'started_ns', 'ended_ns', 'latency_ms', 'model',
    'response_id', 'input_tokens', 'output_tokens', 'cache_read_tokens', 'cache_write_tokens',
    'reasoning_tokens', 'cost_usd', 'call_id', 'doc_ids', 'guardrail_action', 'defect', 'input',
    'output', 'answer', 'resource',
] %}

with current_spans as not materialized (
    select * from {{ in_part(ref('int_current_spans')) }}
),

candidates as (
    select span_key, run_key, span_row
    from current_spans
    semi join (from current_spans where is_fragment) using (run_key, span_hash)
)

select
    arg_min(span_key, part) as span_key,
    span_id,
    trace_id,
    false as is_whole,
    0 as position,
    arg_min(file_id, part) as file_id,
    coalesce(arg_max(nullif(kind, 'other'), part), 'other') as kind,
    -- A fragment can close a span that was open, but `ok` undoes no failure.
    coalesce(
        arg_max(status, part) filter (status in ('error', 'blocked', 'waiting', 'silent', 'unclear')),
        case when count(ended_ns) = 0 and bool_or(status = 'open') then 'open' else 'ok' end
    ) as status,
    {% for column in replaceable %}
    arg_max({{ column }}, part) as {{ column }},
    {% endfor %}
    flatten(list(input_message_ids order by part)) as input_message_ids,
    flatten(list(output_message_ids order by part)) as output_message_ids,
    list_reduce(
        list(coalesce(attributes, '{}') order by part),
        lambda earlier, later: json_merge_patch(earlier, later)::varchar
    ) as attributes,
from {{ source('raw', 'spans') }} as spans
inner join candidates on spans.rowid = candidates.span_row
group by run_key, trace_id, span_id
having min(part) = '' and count(*) > 1 -- fragments wait for their span
