{{ config(meta={'batch': 'rebuilt'}) }}

{#
  Call ids are often missing or reused, so requests meet tool spans in three rounds, each over what
  the last left unmatched. Within a round, the nth request meets the nth span.
#}
{% set rounds = ['tool_name, call_id', 'tool_name, arguments', 'tool_name'] %}

with paused_steps as materialized (
    from {{ ref('int_paused_steps') }}
),

request_lists as (
    select
        *,
        from_json(tool_calls, '[{"call_id": "varchar", "name": "varchar", "arguments": "varchar"}]')
            as calls,
    from {{ with_text(in_part(ref('int_model_outputs'))) }}
    where tool_calls is not null
),

requests_0 as materialized (
    select
        run_key,
        (position::bigint << 32) + (place << 20) + generate_subscripts(calls, 1) as request_order,
        span_id as request_span_id,
        position as request_position,
        unnest(calls).call_id as call_id,
        unnest(calls).name as tool_name,
        unnest(calls).arguments as arguments,
    from request_lists
),

-- A call that paused and was resumed is one call.
executions_0 as materialized (
    select run_key, position, call_id, name as tool_name, input as arguments, output is not null as has_output
    from {{ ref('int_spans') }}
    anti join (from paused_steps where is_resumed) using (run_key, position)
    where kind = 'tool'
),

{% for key in rounds %}
{% set before, after = loop.index0, loop.index %}
matches_{{ after }} as materialized (
    select run_key, request_order, position, has_output
    from (
        select *, row_number() over (partition by run_key, {{ key }} order by request_order) as nth
        from requests_{{ before }}
    )
    inner join (
        select *, row_number() over (partition by run_key, {{ key }} order by position) as nth
        from executions_{{ before }}
    ) using (run_key, {{ key }}, nth)
),

requests_{{ after }} as (
    from requests_{{ before }} anti join matches_{{ after }} using (run_key, request_order)
),

executions_{{ after }} as (
    from executions_{{ before }} anti join matches_{{ after }} using (run_key, position)
),
{% endfor %}

matches as (
    {% for key in rounds %}
    from matches_{{ loop.index }} {{ 'union all' if not loop.last }}
    {% endfor %}
),

calls as (
    select requests_0.*, matches.position as execution_position, has_output is true as has_output
    from requests_0
    left join matches using (run_key, request_order)

    union all by name

    select run_key, position::bigint << 32 as request_order, position as execution_position, has_output
    from executions_{{ rounds | length }}
)

select
    calls.*,
    paused.has_pause is true as has_pause,
    paused.was_paused is true as was_paused,
    paused.decision as resume_decision,
    paused.is_in_last_stretch,
from calls
left join paused_steps as paused
    on calls.run_key = paused.run_key and coalesce(execution_position, request_position) = paused.position
