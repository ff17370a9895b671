{{ config(meta={'batch': 'rebuilt'}) }}

with calls as not materialized (
    select * from {{ ref('int_spans') }} where kind = 'model' and not is_aside
),

silent_calls as (
    select run_key, span_key, span_id, position, input_message_ids as history
    from calls
    where status = 'ok' and len(input_message_ids) > 0 and coalesce(len(output_message_ids), 0) = 0
),

outputs as (
    select
        run_key,
        span_id,
        position,
        unnest(output_message_ids) as message_id,
        generate_subscripts(output_message_ids, 1) as place,
    from calls

    union all

    -- A streamed reply often goes unrecorded, but the next call's history repeats it.
    select run_key, span_id, position, next_history[len(history) + 1], 1
    from (
        select
            span_key,
            lead(input_message_ids) over (partition by run_key order by position) as next_history,
        from calls
        semi join silent_calls using (run_key)
    )
    inner join silent_calls using (span_key)
    where next_history[:len(history)] = history
)

select outputs.* exclude (message_id), messages.rowid as message_row, messages.role
from {{ source('raw', 'messages') }} as messages
inner join outputs using (message_id)
-- A provider that runs a tool itself returns the result in its reply.
where messages.role = 'assistant' or (messages.role = 'tool' and place > 1)
