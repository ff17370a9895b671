{% set bytes_per_span = 250 %}
{% set record_bits = 38 %}

-- How often each span of a trace came, and how often the whole run did, if anything came twice.
with contested_traces as (
    select trace_id, count(*) as record_count
    from {{ ref('int_span_deliveries') }}
    where position = 0 and trace_id in (
        select run_id from {{ ref('int_span_versions') }}
        union all
        select run_id from {{ ref('int_rival_records') }}
        union all
        select trace_id from {{ ref('int_shared_ids') }}
    )
    group by trace_id, case when not is_whole then (span_hash, part_hash) end
),

spans as (
    select
        run_id,
        superseded_by,
        span_row,
        message_count,
        text_bytes,
        (file_id::bigint << {{ record_bits }}) + record_number as load_order,
    from {{ ref('int_joined_spans') }}

    union all

    -- Each of the traces that are being joined has been a run of its own.
    select run_id, null, null, 0, 0, null from {{ source('settings', 'stale_runs') }}

    union all

    -- An erased run has no spans left.
    select run_id, null, null, 0, 0, null
    from {{ source('settings', 'redone') }}
    where run_id is not null and not {{ is_joining() }}

    union all

    -- A run is stored under its trace's id until another run turns up with the same one.
    select trace_id, null, null, 0, 0, null from {{ ref('int_shared_ids') }}

    union all

    -- An attempt that an earlier build showed as superseded may no longer be. Spans and whole runs
    -- each give at most one fewer than their count.
    select {{ superseded_id('unnest(range(1, 2 * max(record_count) - 1))') }}, null, null, 0, 0, null
    from contested_traces
    where not {{ is_joining() }}
    group by trace_id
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
        min(superseded_by) as superseded_by,
        min(span_row) as first_row,
        min(load_order) as load_order,
        sum(text_bytes + 16 * message_count) + max(message_count * mean_bytes) as bytes,
        greatest(count(span_row), bytes::bigint // {{ bytes_per_span }}) as weight,
    from spans
    cross join newest_messages
    group by run_id
)

-- In the order of storage, so that a part reads one stretch of the raw table.
select
    run_id,
    superseded_by,
    (row_number() over in_order)::integer as run_key,
    ((sum(weight) over in_order - weight) // spans_per_part)::integer as batch_part,
    load_order,
    load_order >> {{ record_bits }} as first_file_id,
from runs
cross join {{ source('settings', 'build') }}
window in_order as (order by first_row, run_id rows unbounded preceding)
