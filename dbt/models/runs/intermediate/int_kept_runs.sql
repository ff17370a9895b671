{{ config(materialized='ephemeral') }}

select run_key, kept.record_id, kept.expired_fields, kept.naming_input
from (
    select distinct
        run_key,
        raw.main.record_id(trace_id, is_whole, file_id, record_number) as record_id,
    from {{ in_part(ref('int_current_spans')) }}
    semi join {{ source('raw', 'kept_runs') }} using (trace_id)
)
inner join {{ source('raw', 'kept_runs') }} as kept using (record_id)
qualify row_number() over (partition by run_key order by record_id) = 1
