{{ config(materialized='ephemeral') }}

with links as not materialized (
    select * from {{ source('settings', 'links') }} where is_here
)

-- While traces are being joined, no other run is derived.
select
    spans.* replace (
        if(superseded_by is null, coalesce(links.run_id, spans.run_id), spans.run_id) as run_id,
        if(superseded_by is null, null, coalesce(links.run_id, superseded_by)) as superseded_by
    ),
    if(superseded_by is null, coalesce(trace_number, 1), 1) as trace_number,
from {{ ref('int_assigned_spans') }} as spans
left join links on coalesce(spans.superseded_by, spans.run_id) = links.turn_id
where
    (links.run_id is not null or not {{ is_joining() }})
    -- A transcript repeats the steps of the turns before it.
    and (superseded_by is null and trace_number > 1 and position between 1 and history_spans) is not true
