{{ config(meta={'batch': 'rebuilt'}) }}

{% set measures = ['input_tokens', 'output_tokens', 'cost_usd'] %}

with steps as (
    select
        * replace (try_cast(cost_usd as decimal(30, 12)) as cost_usd), -- sums alike in any order
        kind = 'model' as is_call,
        -- A failed call often reports no usage, and that leaves no gap.
        kind = 'model' and status = 'ok' as must_report,
    from {{ ref('int_priced_spans') }}
),

totals as (
    select
        run_key,
        -- A sum with a gap in it would be too low, so it is null instead.
        {% for measure in measures %}
        {% set is_gap = 'must_report and ' ~ measure ~ ' is null' %}
        coalesce(
            any_value({{ measure }}) filter (is_whole and position = 1),
            case when count(*) filter ({{ is_gap }}) = 0
                then sum({{ measure }}) filter (is_call)
            end,
            case when count(*) filter ({{ is_gap }} and not is_{{ measure }}_above) = 0
                then sum({{ measure }}) filter (not is_{{ measure }}_above)
            end
        )::{{ 'double' if measure == 'cost_usd' else 'bigint' }} as {{ measure }},
        {% endfor %}
        {% for cached in ['cache_read_tokens', 'cache_write_tokens'] %}
        coalesce(
            sum({{ cached }}) filter (not is_input_tokens_above), sum({{ cached }}) filter (is_call)
        ) as {{ cached }},
        {% endfor %}
        case when min(model) = max(model) then min(model) end as model,
        count(*) filter (is_call)::integer as model_call_count,
        arg_max(model, (is_call, -depth, position)) as model_name,
        count(*) filter (is_call and status = 'error')
        - coalesce(arg_max(status = 'error', position) filter (is_call), false)::int
            as model_retry_count,
        count(*)::integer as span_count,
        count(*) filter (depth = 0) as top_count,
        max(file_id) filter (depth = 0 or depth is null) as file_id,
        min(started_ns) as started_ns,
        max(ended_ns) as ended_ns,
    from steps
    group by run_key
)

select
    run_key,
    input_tokens,
    output_tokens,
    -- A run that names one model can be priced from its totals, where its calls cannot.
    coalesce(cost_usd, {{ priced_tokens() }}) as cost_usd,
    model_call_count,
    model_name,
    model_retry_count,
    span_count,
    top_count,
    file_id,
    started_ns,
    ended_ns,
from totals
left join {{ prices_of('totals') }} as prices using (model)
