{{ config(meta={'batch': none}) }}

with runs as (
    select run_id, min(span_row) as first_row, count(span_row) as span_count
    from (
        select run_id, span_row from {{ ref('int_assigned_spans') }}

        union all

        -- A run is stored under its trace's id until another run turns up with the same one.
        select trace_id, null from {{ ref('int_shared_ids') }}
    )
    group by run_id
)

-- In the order of storage, so that a part reads one stretch of the raw table.
select
    run_id,
    (row_number() over in_order)::integer as run_key,
    ((sum(span_count) over in_order - span_count) // spans_per_part)::integer as batch_part,
from runs
cross join {{ source('settings', 'build') }}
window in_order as (order by first_row, run_id rows unbounded preceding)
