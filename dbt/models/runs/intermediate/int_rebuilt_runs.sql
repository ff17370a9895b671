{% set bytes_per_span = 250 %}

with spans as (
    select run_id, span_row, message_count, text_bytes from {{ ref('int_assigned_spans') }}

    union all

    -- A run is stored under its trace's id until another run turns up with the same one.
    select trace_id, null, 0, 0 from {{ ref('int_shared_ids') }}
),

-- To measure the batch's own messages would take a scan of all, so the newest stand for them.
newest_messages as (
    select coalesce(avg(strlen(content)), 0) as mean_bytes
    from {{ source('raw', 'messages') }}
    where rowid > (select max(rowid) - 1000 from {{ source('raw', 'messages') }})
),

-- A run with much text or long histories weighs as much as one with more spans.
runs as (
    select
        run_id,
        min(span_row) as first_row,
        sum(text_bytes + 16 * message_count) + max(message_count * mean_bytes) as bytes,
        greatest(count(span_row), bytes::bigint // {{ bytes_per_span }}) as weight,
    from spans
    cross join newest_messages
    group by run_id
)

-- In the order of storage, so that a part reads one stretch of the raw table.
select
    run_id,
    (row_number() over in_order)::integer as run_key,
    ((sum(weight) over in_order - weight) // spans_per_part)::integer as batch_part,
from runs
cross join {{ source('settings', 'build') }}
window in_order as (order by first_row, run_id rows unbounded preceding)
