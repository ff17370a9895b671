select
    row_number() over () as span_key,
    run_key,
    run_id,
    trace_id,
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
    precedence,
    has_shared_id,
    batch_part,
from {{ ref('int_assigned_spans') }}
inner join {{ ref('int_rebuilt_runs') }} using (run_id)
