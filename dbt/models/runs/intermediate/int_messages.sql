{{ config(meta={'batch': 'rebuilt'}) }}

with steps as not materialized (
    select * from {{ in_part(ref('int_steps')) }}
),

-- A span above the model calls gives a summary, which serves only where they give nothing.
histories as (
    select
        run_key,
        trace_number,
        position,
        list_concat(input_message_ids, output_message_ids) as ids,
        list_unique(ids) < len(ids) as has_repeats,
    from {{ ref('int_spans') }}
    where
        has_messages
        and (
            kind = 'model'
            or is_whole
            or (run_key, trace_number) not in (
                select distinct (run_key, trace_number) from steps where kind = 'model' and has_messages
            )
        )
),

mentions as not materialized (
    select
        run_key,
        trace_number,
        position,
        unnest(ids) as message_id,
        generate_subscripts(ids, 1) as place,
        has_repeats,
    from histories
),

-- A user may say "yes" twice. Within one history, those are two messages.
numbered_mentions as (
    select *, 1 as occurrence from mentions where not has_repeats
    union all
    select *, row_number() over (partition by run_key, position, message_id order by place)
    from mentions
    where has_repeats
),

-- Each model call repeats the history, so a message stands where it is first mentioned.
first_mentions as (
    select
        run_key,
        trace_number,
        message_id,
        occurrence,
        min((position::bigint << 32) + place) as first_place,
    from numbered_mentions
    group by run_key, trace_number, message_id, occurrence
),

-- A later trace of a run begins with history. From there on all is new, even a second "yes".
repeats as (
    select run_key, first_place
    from first_mentions
    inner join {{ keyed(source('settings', 'links')) }} using (run_key, trace_number)
    qualify
        row_number() over (partition by run_key, trace_number order by first_place) <= history_length
        and trace_number > min(trace_number) over (partition by run_key, message_id, occurrence)
),

ordered as (
    select
        run_key,
        message_id,
        row_number() over (partition by run_key order by first_place)::integer as position,
        (first_place >> 32)::integer as span_position,
    from first_mentions
    anti join repeats using (run_key, first_place)
)

select ordered.* exclude (message_id), messages.rowid as message_row, messages.role
from {{ source('raw', 'messages') }} as messages
inner join ordered using (message_id)
