{{ config(meta={'batch': 'rebuilt'}) }}

{% set shared = [
    'model', 'response_id', 'input_tokens', 'output_tokens', 'cache_read_tokens',
    'cache_write_tokens', 'reasoning_tokens', 'cost_usd', 'input_message_ids', 'output_message_ids',
] %}
{% set of_tools = ['call_id', 'input', 'output'] %}
{% set cleaned %}
    case when isfinite(cost_usd) then cost_usd end as cost_usd,
    nullif(input_message_ids, []) as input_message_ids,
    nullif(output_message_ids, []) as output_message_ids
{% endset %}

with tree as not materialized (
    select * exclude (run_key) from {{ in_part(ref('int_span_tree')) }} where not is_evaluation
),

spans as not materialized (
    select * replace ({{ cleaned }})
    from (select * exclude (kind) from {{ ref('int_merged_spans') }})
    inner join tree using (span_key)
),

model_spans as not materialized (
    from spans where kind = 'model'
),

wrappers as (
    select distinct wrapper_key as span_key from tree where wrapper_key is not null
),

-- Wrappers around a single call describe that call. Around several, they hold totals.
wrapped_calls as materialized (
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
),

innermost as not materialized (
    from model_spans anti join wrappers using (span_key) where progress_event is null
),

-- Two instrumentors can also record one call side by side, which takes calls that overlap.
overlapping_runs as (
    select distinct run_key
    from innermost
    qualify started_ns < lag(ended_ns) over (partition by run_key order by started_ns, ended_ns)
),

rivals as materialized (
    select
        span_key,
        run_key,
        outer_model_key,
        started_ns,
        ended_ns,
        -- Calls that one piece of code makes in parallel are alike in these, however equal they are.
        (-depth, coalesce(name, '')) as origin,
        (origin, span_id) as place,
        {% for column in ['model', 'response_id', 'input_tokens', 'output_tokens'] %}
        coalesce(wrapped_calls.{{ column }}, innermost.{{ column }}) as {{ column }},
        {% endfor %}
        coalesce(wrapped_calls.input_message_ids, innermost.input_message_ids)[-1] as prompt,
        coalesce(wrapped_calls.output_message_ids, innermost.output_message_ids)[-1] as reply,
    from innermost
    semi join overlapping_runs using (run_key)
    left join wrapped_calls using (span_key)
),

twins as (
    select later.span_key, arg_min(earlier.span_key, earlier.place) as call_key
    from (
        {% for key in ['response_id', 'input_tokens, output_tokens', 'reply'] %}
        select earlier, later
        from rivals as earlier
        inner join rivals as later using (run_key, {{ key }})
        where
            earlier.started_ns < later.ended_ns
            and later.started_ns < earlier.ended_ns
            and earlier.{{ 'place' if loop.first else 'origin' }} < later.{{ 'place' if loop.first else 'origin' }}
        {{ 'union all' if not loop.last }}
        {% endfor %}
    )
    where
        earlier.outer_model_key != later.outer_model_key
        and coalesce(
            earlier.response_id = later.response_id,
            (contains(earlier.model, later.model) or contains(later.model, earlier.model)) is not false
            -- Instrumentors may word a prompt or a reply differently, but then agree on the tokens.
            and (earlier.output_tokens = later.output_tokens) is not false
            and (
                (earlier.prompt = later.prompt) is not false
                or ((earlier.reply = later.reply) is not false and earlier.input_tokens = later.input_tokens)
            )
        )
    group by later.span_key
),

-- Some frameworks make a span of a call's start, of its result and of its finish. The nth of each
-- belong together, and to the nth span of the call itself, if there are such.
progress as (
    select
        span_key,
        run_key,
        kind,
        if(kind = 'tool', {{ plain_name('name') }}, '') as subject,
        progress_event,
        started_ns,
        row_number() over (partition by run_key, kind, subject, progress_event order by started_ns, span_id) as nth,
    from spans
    semi join (from spans where progress_event is not null) using (run_key)
    where (kind = 'tool' or progress_event is not null) and not is_echo
),

repeats as materialized (
    select span_key, call_key, 2 as preference, null::boolean as is_nested from twins

    union all

    select
        span_key,
        first(span_key) over (
            partition by run_key, kind, subject, nth
            order by progress_event is not null, started_ns, span_key
        ) as call_key,
        if(progress_event like '%result', -1, 2),
        false,
    from progress
    qualify span_key != call_key

    union all

    select span_key, echoed_tool_key, depth, true from tree where echoed_tool_key is not null
),

members as (
    select *
    from (from repeats union all select distinct call_key, call_key, 0, null from repeats)
    inner join (select * exclude (batch_part) from {{ ref('int_current_spans') }}) using (span_key)
),

described as (
    select
        * replace ({{ cleaned }}),
        -- An earlier attempt inside the call may have failed. Its last decides, at either end of MCP.
        status = 'error' and (
            not is_nested
            or started_ns = max(started_ns) filter (is_nested) over calls
            or ended_ns = max(ended_ns) filter (is_nested) over calls
        ) as has_failed,
    from ({{ with_stored('members', shared + of_tools + ['status', 'error', 'started_ns', 'ended_ns']) }})
    window calls as (partition by call_key)
),

joined_calls as (
    select
        call_key as span_key,
        {% for column in shared %}
        arg_min(coalesce(wrapped_calls.{{ column }}, described.{{ column }}), (preference, started_ns))
            as {{ column }},
        {% endfor %}
        {% for column in of_tools %}
        arg_min({{ column }}, (abs(preference), started_ns)) as {{ column }},
        {% endfor %}
        bool_or(has_failed) as has_failed,
        arg_max(error, started_ns) filter (has_failed) as error,
    from described
    left join wrapped_calls using (span_key)
    group by call_key
),

echoes as (
    from wrappers union select span_key from repeats
)

select *, false as is_echo
from (from joined_calls union all by name from wrapped_calls anti join joined_calls using (span_key))
anti join echoes using (span_key)

union all by name

select span_key, true as is_echo from echoes
