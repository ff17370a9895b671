{{ config(meta={'batch': 'rebuilt'}) }}

{% set measures = {'input_tokens': 'input tokens', 'output_tokens': 'output tokens', 'cost_usd': 'dollars'} %}

with steps as (
    select
        * replace (
            try_cast(cost_usd as decimal(30, 12)) as cost_usd, -- sums alike in any order
            if(is_plumbing, null, started_ns::bigint) as started_ns,
            if(is_plumbing, null, ended_ns::bigint) as ended_ns
        ),
        kind = 'model' as is_call,
        kind = 'embedding' as is_embedding,
        -- A failed call often reports no usage, and that leaves no gap.
        kind = 'model' and status = 'ok' as must_report,
    from {{ ref('int_priced_spans') }}
),

totals as materialized (
    select
        run_key,
        -- A sum with a gap in it would be too low, so it is null instead.
        {% for measure in measures %}
        {% set is_cost = measure == 'cost_usd' %}
        {% set spends = '(is_call or is_embedding)' if is_cost else 'is_call' %}
        {% set must = '(must_report or (is_embedding and input_tokens > 0))' if is_cost else 'must_report' %}
        {% set is_gap = must ~ ' and ' ~ measure ~ ' is null' %}
        {% set is_highest = 'not is_' ~ measure ~ '_above' %}
        case when count(*) filter ({{ is_gap }}) = 0
            then sum({{ measure }}) filter ({{ spends }})
        end as summed_{{ measure }},
        coalesce(
            any_value({{ measure }}) filter (is_whole and position = 1),
            summed_{{ measure }},
            case when count(*) filter ({{ is_gap }} and {{ is_highest }}) = 0
                then sum({{ measure }}) filter ({{ is_highest }} {{ 'and not is_embedding' if not is_cost }})
            end
        )::{{ 'double' if is_cost else 'bigint' }} as {{ measure }},
        coalesce(
            {{ 'max(stated_' ~ measure ~ '),' if measure != 'output_tokens' }}
            case when count(*) filter (is_call and {{ is_highest }}) = 0
                then sum({{ measure }}) filter ({{ is_highest }} and kind in ('agent', 'other') and not is_echo)
            end
        )::double as claimed_{{ measure }},
        {% endfor %}
        {% for cached in ['cache_read_tokens', 'cache_write_tokens'] %}
        coalesce(
            sum({{ cached }}) filter (not is_input_tokens_above), sum({{ cached }}) filter (is_call)
        ) as {{ cached }},
        {% endfor %}
        sum(input_tokens) filter (is_embedding) as embedded_tokens,
        min(coalesce(model, 'its model')) filter (is_embedding and input_tokens > 0 and cost_usd is null)
            as unpriced_embedding,
        bool_or(is_call and cost_usd is not null) as has_priced_call,
        bool_or(is_echo and input_tokens is not null) as has_echoes,
        max(unread_messages) filter (is_call or is_whole) as unread_messages,
        case when min(model) = max(model) then min(model) end as model,
        count(*) filter (is_call)::integer as model_call_count,
        arg_max(model, (is_call, not is_guarding, -depth, position)) filter (not is_embedding) as model_name,
        count(*) filter (is_call and status = 'error')
        - coalesce(arg_max(status = 'error', position) filter (is_call), false)::int
            as model_retry_count,
        count(*)::integer as span_count,
        max(file_id) filter (depth = 0 or depth is null) as file_id,
        min(started_ns) as started_ns,
        max(ended_ns) as ended_ns,
        case when count(*) filter (depth = 0) = 1
            then any_value(latency_ms) filter (depth = 0 and not is_plumbing)
        end as root_latency_ms,
        max(ended_ns) filter (depth = 0 and not is_whole) as root_ended_ns,
        max(ended_ns) filter (kind != 'other') as steps_ended_ns,
        max(ended_ns) filter (kind not in ('other', 'agent')) as calls_ended_ns,
        case when bool_and(kind = 'other') filter (depth = 0)
            then min(started_ns) filter (kind = 'agent')
        end as inner_agent_started_ns,
    from steps
    group by run_key
),

-- The time that evaluators took once the agent had made its last call.
evaluations as (
    select
        run_key,
        greatest(min(spans.started_ns::bigint) filter (is_late), any_value(calls_ended_ns)) as from_ns,
        least(max(spans.ended_ns::bigint) filter (is_late), any_value(totals.ended_ns)) as until_ns,
        if(bool_or(is_late), greatest(until_ns - from_ns, 0) / 1e6, 0) as evaluation_ms,
    from (
        select run_key, spans.started_ns, spans.ended_ns, spans.ended_ns > coalesce(calls_ended_ns, 0) as is_late
        from {{ ref('int_merged_spans') }} as spans
        semi join (from {{ in_part(ref('int_span_tree')) }} where is_evaluation) using (span_key)
        inner join totals using (run_key)
    ) as spans
    inner join totals using (run_key)
    group by run_key
)

select
    run_key,
    input_tokens,
    output_tokens,
    -- A run that names one model can be priced from its totals, where its calls cannot.
    coalesce(cost_usd, {{ priced_tokens() }}) as cost_usd,
    case
        -- A root that holds an agent and its evaluators is the harness of an experiment.
        when evaluation_ms is not null and steps_ended_ns >= inner_agent_started_ns
            then (steps_ended_ns - inner_agent_started_ns) / 1e6
        -- A streamed reply goes on after the request's span has ended.
        when root_latency_ms is not null and steps_ended_ns > root_ended_ns
            then root_latency_ms + (steps_ended_ns - root_ended_ns) / 1e6
        else coalesce(root_latency_ms, case when ended_ns >= started_ns then (ended_ns - started_ns) / 1e6 end)
            - coalesce(evaluation_ms, 0)
    end as latency_ms,
    case
        when unread_messages = 'subagent'
            then 'A sub-agent is left out. Embed its trajectory, or give it the session_id of this run.'
        when unread_messages is not null
            then 'Messages in an unknown shape were left out of the ' || unread_messages || '.'
        when totals.cost_usd is null and has_priced_call and unpriced_embedding is not null
            then 'The cost is unknown, since `prices` lacks the embedding model ' || unpriced_embedding || '.'
        when evaluation_ms is not null then null -- what a tool adds up includes the evaluators
        {% for measure, unit in measures.items() %}
        when
            abs(claimed_{{ measure }} - summed_{{ measure }}) > 0.01 * claimed_{{ measure }} + 1e-6
            and claimed_{{ measure }} > 0
            {% if measure == 'input_tokens' %}
            and claimed_input_tokens != summed_input_tokens + coalesce(embedded_tokens, 0)
            {% endif %}
            then format(
                'The trace states {:.10g} {{ unit }}, and its model calls add up to {:.10g}.{}',
                claimed_{{ measure }},
                summed_{{ measure }}::double,
                if(has_echoes, ' Calls that were recorded twice count once.', '')
            )
        {% endfor %}
    end as reading_note,
    model_call_count,
    model_name,
    model_retry_count,
    span_count,
    file_id,
    started_ns,
from totals
left join evaluations using (run_key)
left join {{ prices_of('totals') }} as prices using (model)
