{{ config(meta={'batch': 'rebuilt'}) }}

{% set measures = ['input_tokens', 'output_tokens', 'cost_usd'] %}

with recursive spans as materialized (
    select
        child.span_key,
        parent.span_key as parent_key,
        child.kind,
        case when child.kind = 'tool' then child.name end as tool_name,
        {% for measure in measures %}
        child.{{ measure }} is not null as has_{{ measure }},
        {% endfor %}
    from {{ ref('int_merged_spans') }} as child
    left join {{ ref('int_merged_spans') }} as parent
        on child.run_key = parent.run_key and child.parent_span_id = parent.span_id
),

-- Walks down from each span whose parent is unknown. Plumbing spans are looked through: a model
-- span inside a model span, or a tool inside itself, is one call that was recorded twice.
tree as (
    select
        span_key,
        0 as depth,
        case when kind = 'model' then span_key end as nearest_model_key,
        case when kind = 'model' then span_key end as outer_model_key,
        null::bigint as wrapper_key,
        tool_name as nearest_tool,
        false as is_tool_echo,
        false as is_delegated,
        kind in ('agent', 'tool') as can_delegate,
        {% for measure in measures %}
        false as is_{{ measure }}_above,
        has_{{ measure }} as is_{{ measure }}_reported,
        {% endfor %}
    from spans
    where parent_key is null

    union all

    select
        child.span_key,
        parent.depth + 1,
        case child.kind
            when 'model' then child.span_key
            when 'other' then parent.nearest_model_key
        end,
        case child.kind
            when 'model' then coalesce(parent.outer_model_key, child.span_key)
            when 'other' then parent.outer_model_key
        end,
        case when child.kind = 'model' then parent.nearest_model_key end,
        case when child.kind = 'other' then parent.nearest_tool else child.tool_name end,
        coalesce(child.tool_name = parent.nearest_tool, false),
        parent.can_delegate,
        parent.can_delegate or child.kind in ('agent', 'tool'),
        {% for measure in measures %}
        parent.is_{{ measure }}_reported,
        parent.is_{{ measure }}_reported or child.has_{{ measure }},
        {% endfor %}
    from tree as parent
    inner join spans as child on parent.span_key = child.parent_key
)

select
    span_key,
    depth,
    outer_model_key,
    wrapper_key,
    is_tool_echo,
    is_delegated,
    {% for measure in measures %}
    is_{{ measure }}_above,
    {% endfor %}
from tree
