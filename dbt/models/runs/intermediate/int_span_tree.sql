{{ config(meta={'batch': 'rebuilt'}) }}

{% set measures = ['input_tokens', 'output_tokens', 'cost_usd'] %}
{% set marks = ['mcp.method.name"', 'progress_event"', 'unread_messages"', 'stated.'] %}

-- What the config says that a span is. A transcript's tool spans only restate its messages.
with recursive roles as (
    select span_key, min(role) as role
    from {{ ref('int_merged_spans') }}
    inner join {{ source('settings', 'span_roles') }} on name glob pattern
    where role != 'retriever' and not (is_whole and kind = 'tool')
    group by span_key
),

-- What a reader has noted among the attributes.
marks as materialized (
    select
        span_key,
        run_key,
        parent_span_id,
        kind = 'tool' and json_exists(attributes, '$."mcp.method.name"') as is_mcp_call,
        attributes ->> 'progress_event' as progress_event,
        attributes ->> 'unread_messages' as unread_messages,
        try_cast(attributes ->> '$."stated.input_tokens"' as bigint) as stated_input_tokens,
        try_cast(attributes ->> '$."stated.cost_usd"' as double) as stated_cost_usd,
    from {{ ref('int_merged_spans') }}
    where {% for mark in marks %} {{ 'or' if not loop.first }} contains(attributes, '"{{ mark }}') {% endfor %}
),

lone_mcp_calls as (
    select any_value(span_key) as span_key
    from marks
    where is_mcp_call
    group by run_key, parent_span_id
    having count(*) = 1
),

spans as materialized (
    select
        child.span_key,
        child.run_key,
        parent.span_key as parent_key,
        case role when 'plumbing' then 'other' else coalesce(role, child.kind) end as kind,
        role is not distinct from 'plumbing' as is_plumbing,
        case when child.kind = 'tool' and role is null then child.name end as tool_name,
        lone_mcp_calls.span_key is not null as is_lone_mcp_call,
        {% for measure in measures %}
        child.{{ measure }} is not null as has_{{ measure }},
        {% endfor %}
    from {{ ref('int_merged_spans') }} as child
    left join {{ ref('int_merged_spans') }} as parent
        on child.run_key = parent.run_key and child.parent_span_id = parent.span_id
    left join roles on child.span_key = roles.span_key
    left join lone_mcp_calls on child.span_key = lone_mcp_calls.span_key
),

-- Walks down from each span whose parent is unknown. Plumbing spans are looked through: a model
-- span inside a model span, or a tool inside itself, is one call that was recorded twice.
tree as (
    select
        span_key,
        run_key,
        kind,
        is_plumbing,
        0 as depth,
        case when kind = 'model' then span_key end as nearest_model_key,
        case when kind = 'model' then span_key end as outer_model_key,
        null::bigint as wrapper_key,
        tool_name as nearest_tool,
        false as is_echo,
        case when kind = 'tool' then span_key end as outer_tool_key,
        kind = 'embedding' and has_input_tokens as is_embedding_counted,
        kind = 'evaluator' as is_evaluation,
        false as is_guarding, -- a guardrail at the top stands around the agent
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
        child.run_key,
        child.kind,
        child.is_plumbing,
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
        -- A framework offers an MCP server's tool under a longer name: `shop_refund` for `refund`.
        (
            child.tool_name = parent.nearest_tool
            or (child.is_lone_mcp_call and contains({{ plain_name('parent.nearest_tool') }}, {{ plain_name('child.tool_name') }}))
            or (child.kind = 'embedding' and parent.is_embedding_counted)
        ) is true as is_repeat,
        case
            when is_repeat or child.kind = 'other' then parent.outer_tool_key
            when child.kind = 'tool' then child.span_key
        end,
        parent.is_embedding_counted or (child.kind = 'embedding' and child.has_input_tokens),
        parent.is_evaluation or child.kind = 'evaluator',
        parent.is_guarding or child.kind = 'guardrail',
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
    tree.run_key,
    kind,
    depth,
    outer_model_key,
    wrapper_key,
    is_echo,
    case when is_echo and kind = 'tool' then outer_tool_key end as echoed_tool_key,
    is_plumbing,
    is_evaluation,
    is_guarding,
    is_delegated,
    {% for measure in measures %}
    is_{{ measure }}_above,
    {% endfor %}
    progress_event,
    unread_messages,
    stated_input_tokens,
    stated_cost_usd,
from tree
left join marks using (span_key)
