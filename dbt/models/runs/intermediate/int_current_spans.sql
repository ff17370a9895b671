with assigned as not materialized (
    select *
    from {{ ref('int_assigned_spans') }}
    inner join {{ ref('int_rebuilt_runs') }} using (run_id)
),

-- The later version of a whole run replaces all the spans of an earlier one.
latest_whole_runs as (
    select run_key, (file_id, record_number, source) as record
    from assigned
    where is_whole and position = 0
    qualify row_number() over (
        partition by run_key
        order by started_ns desc nulls last, file_id desc, record_number desc, source desc
    ) = 1
),

candidates as not materialized (
    select *, hash(run_key, span_hash, part_hash) as identity_hash
    from assigned
    left join latest_whole_runs using (run_key)
    where if(record is null, not is_whole, record = (file_id, record_number, source))
),

-- Nearly every span is delivered once. Hashes find the others without a look at their ids.
contested as (
    select *
    from candidates
    semi join (select identity_hash from candidates group by all having count(*) > 1)
        using (identity_hash)
),

superseded as (
    select run_key, span_row, source
    from (select rowid as span_row, span_id, part from {{ source('raw', 'spans') }})
    inner join contested using (span_row)
    qualify row_number() over (
        partition by run_key, span_id, part
        order by
            has_ended desc,
            started_ns desc nulls last,
            file_id desc,
            record_number desc,
            source desc,
            position
    ) > 1
)

select
    row_number() over () as span_key,
    run_key,
    run_id,
    trace_id,
    span_row,
    span_hash,
    file_id,
    record_number,
    source,
    is_fragment,
    is_root,
    is_whole,
    has_shared_id,
    batch_part,
from candidates
anti join superseded using (run_key, span_row, source)
