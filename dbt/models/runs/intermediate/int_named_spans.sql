{{ config(materialized='ephemeral') }}

select
    deliveries.*,
    coalesce(shared_ids.run_id, deliveries.trace_id) as run_id,
    shared_ids.run_id is not null as has_shared_id,
from {{ ref('int_span_deliveries') }} as deliveries
left join {{ ref('int_shared_ids') }} as shared_ids
    on
        deliveries.trace_id = shared_ids.trace_id
        and deliveries.delivery_file_id = shared_ids.delivery_file_id
        and deliveries.source = shared_ids.source
        and deliveries.whole_record is not distinct from shared_ids.whole_record
where has_shared_id or deliveries.trace_id not in (select trace_id from {{ ref('int_shared_ids') }})
