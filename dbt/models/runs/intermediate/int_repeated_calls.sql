{{ config(meta={'batch': 'rebuilt'}) }}

{% set shared = [
    'model', 'input_tokens', 'output_tokens', 'cache_read_tokens', 'cache_write_tokens',
    'reasoning_tokens', 'cost_usd', 'input_message_ids', 'output_message_ids',
] %}

with tree as not materialized (
    select * from {{ in_part(ref('int_span_tree')) }}
),

model_spans as not materialized (
    select
        * replace (
            case when isfinite(cost_usd) then cost_usd end as cost_usd,
            nullif(input_message_ids, []) as input_message_ids,
            nullif(output_message_ids, []) as output_message_ids
        ),
    from {{ ref('int_merged_spans') }}
    inner join (from tree where outer_model_key is not null) using (span_key)
    where kind = 'model'
),

wrappers as (
    select distinct wrapper_key as span_key from tree where wrapper_key is not null
),

-- Two instrumentors can also record one response side by side.
shared_responses as (
    select run_key, response_id
    from {{ ref('int_merged_spans') }}
    where kind = 'model' and response_id is not null
    group by all
    having count(*) > 1
),

rivals as (
    select calls.*, outermost.span_id as outer_model_id
    from {{ ref('int_merged_spans') }} as outermost
    inner join (
        select run_key, span_key, response_id, started_ns, ended_ns, outer_model_key
        from model_spans
        semi join shared_responses using (run_key, response_id)
    ) as calls on outermost.span_key = calls.outer_model_key
),

twins as (
    select later.span_key
    from rivals as earlier
    inner join rivals as later using (run_key, response_id)
    where
        earlier.outer_model_id < later.outer_model_id
        and earlier.started_ns < later.ended_ns
        and later.started_ns < earlier.ended_ns
),

echoes as (
    from wrappers union from twins
),

-- Wrappers around a single call describe that call. Around several, they hold totals.
wrapped_calls as (
    select
        any_value(span_key) filter (not is_wrapper) as span_key,
        {% for column in shared %}
        coalesce(any_value({{ column }}) filter (not is_wrapper), arg_max({{ column }}, depth))
            as {{ column }},
        {% endfor %}
    from (
        select *, span_key in (from wrappers) as is_wrapper
        from model_spans
        semi join wrappers on outer_model_key = wrappers.span_key
    )
    group by outer_model_key
    having count(*) filter (not is_wrapper) = 1
)

select *, false as is_echo from wrapped_calls anti join echoes using (span_key)

union all by name

select span_key, true as is_echo from echoes
