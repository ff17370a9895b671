with files as (
    select file_id, source, is_new from {{ ref('stg_files') }}
),

spans as not materialized (
    select
        rowid as span_row,
        file_id,
        record_number,
        position,
        digest,
        trace_id,
        hash(span_id) as span_hash,
        hash(part) as part_hash,
        part != '' as is_fragment,
        is_whole,
        case when is_whole then (file_id::bigint << 40) + record_number end as whole_record,
        parent_span_id is null and part = '' as is_root,
        started_ns,
        ended_ns is not null as has_ended,
        coalesce(len(input_message_ids), 0) + coalesce(len(output_message_ids), 0) as message_count,
        coalesce(strlen(input), 0) + coalesce(strlen(output), 0) as text_bytes,
    from {{ source('raw', 'spans') }}
),

-- A copy of a record matters only where a source's `set` or `fields` says something about it.
copies as not materialized (
    select copies.digest, copies.file_id as delivery_file_id, files.source, files.is_new
    from {{ source('raw', 'copies') }} as copies
    inner join files using (file_id)
    where files.source > 0
),

new_traces as (
    select trace_id from spans semi join (from files where is_new) using (file_id)
    union
    select trace_id from spans semi join (from copies where is_new) using (digest)
    union
    select trace_id from {{ source('settings', 'due_records') }}
    union
    select trace_id from {{ source('settings', 'redone') }}
),

changed_traces as (
    select trace_id from new_traces where not {{ is_joining() }}
    union all
    select trace_id from {{ source('settings', 'links') }} where is_here
),

originals as not materialized (
    select spans.*, spans.file_id as delivery_file_id, files.source
    from spans
    semi join changed_traces using (trace_id)
    inner join files using (file_id)
)

select * exclude (digest) from originals

union all

select
    originals.* exclude (digest) replace (
        min(copies.delivery_file_id) as delivery_file_id, copies.source as source
    ),
from originals
inner join copies on originals.digest = copies.digest and originals.source != copies.source
group by all
