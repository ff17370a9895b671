{{ config(materialized='scratch_view') }}

with records as (
    select distinct
        run_id,
        trace_id,
        raw.main.record_id(trace_id, is_whole, file_id, record_number) as record_id,
    from {{ ref('int_current_spans') }}
)

select
    run_id,
    records.trace_id,
    record_id,
    coalesce((run_id, input) in (select run_id, value from {{ ref('int_run_fields') }}), false)
        as is_named_by_input,
from records
left join {{ ref('agent_runs') }} using (run_id)
