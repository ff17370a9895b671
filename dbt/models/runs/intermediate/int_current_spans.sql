with reusing_traces as (
    select distinct run_id, trace_number, trace_number || ':' as id_prefix
    from {{ ref('int_span_deliveries') }}
    inner join {{ source('settings', 'links') }} using (trace_id)
    qualify trace_number > min(trace_number) over (partition by run_id, span_hash)
)

select
    row_number() over () as span_key,
    run_key,
    run_id,
    trace_id,
    trace_number,
    id_prefix,
    span_row,
    -- What is added to a run is no step of it, and is merged into none.
    case when not is_added then span_hash end as span_hash,
    file_id,
    record_number,
    source,
    is_fragment or is_added as is_fragment,
    is_root,
    is_whole,
    is_added,
    (precedence - 1000 * (trace_number - 1))::integer as precedence, -- a later trace has the last word
    has_shared_id,
    batch_part,
from {{ ref('int_joined_spans') }}
inner join {{ ref('int_rebuilt_runs') }} using (run_id)
left join reusing_traces using (run_id, trace_number)
