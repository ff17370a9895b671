{{ config(materialized='ephemeral') }}

{# Either count alone may show that the budget is exceeded. #}
{% set tokens = 'coalesce(
    input_tokens::double + output_tokens,
    case when greatest(input_tokens, output_tokens) > max_tokens then greatest(input_tokens, output_tokens) end
)' %}
{# For each budget: what the run spent, and what one of its spans spent. #}
{% set budgets = {
    'max_tokens': (tokens, 'input_tokens::double + output_tokens'),
    'max_cost_usd': ('cost_usd', 'cost_usd'),
    'max_latency_ms': ('latency_ms', "case when kind not in ('agent', 'other') then latency_ms end"),
    'max_depth': ('depth', 'depth'),
} %}

with depths as (
    select run_id, max(depth) as depth
    from {{ with_contract(graded(ref('trace_spans'))) }}
    where max_depth is not null
    group by run_id
),

spending as (
    select
        run_id,
        unnest([
            {% for grader, (spent, _) in budgets.items() %}
            {'grader': '{{ grader }}', 'budget': {{ grader }}, 'spent': ({{ spent }})::double},
            {% endfor %}
            {'grader': 'max_steps', 'budget': max_steps, 'spent': (model_call_count + tool_call_count)::double}
        ], recursive := true),
    from {{ with_contract(ref('int_part_runs')) }}
    left join depths using (run_id)
    where coalesce(max_steps, {{ budgets | join(', ') }}) is not null
),

overspent as (
    select run_id, grader, budget from spending where spent > budget
),

spenders as (
    select
        run_id,
        grader,
        span_id,
        position,
        case grader
            {% for grader, (_, spent) in budgets.items() %}
            when '{{ grader }}' then ({{ spent }})::double
            {% endfor %}
        end as amount,
    from {{ ref('trace_spans') }}
    inner join overspent using (run_id)
    where amount is not null
),

top_spenders as (
    select
        run_id,
        grader,
        arg_max({'span_id': span_id, 'amount': amount}, (amount, -position), 3) as top,
    from spenders
    group by run_id, grader
),

first_steps_too_many as (
    select run_id, grader, span_id
    from {{ ref('trace_events') }}
    inner join (from overspent where grader = 'max_steps') using (run_id)
    where event_type in ('model_call', 'tool_requested')
    qualify row_number() over (partition by run_id order by position) = budget + 1
)

select {{ finding(
    'grader',
    "case when spent is null then 'The trace does not record it.' else concat(
        'Found ',
        " ~ number_text('spent') ~ ",
        ', most in ' || array_to_string(
            list_transform(top, lambda span: span.span_id || ' (' || " ~ number_text('span.amount') ~ " || ')'), ', '
        ),
        '.'
    ) end",
    "case when spent is null then 'abstain' when spent > budget then 'fail' else 'pass' end",
    span_id='coalesce(top[1].span_id, first_steps_too_many.span_id)',
    position='0',
) }}
from spending
left join top_spenders using (run_id, grader)
left join first_steps_too_many using (run_id, grader)
where budget is not null
