with feedback as (
    select
        feedback.* replace (coalesce(nullif(signal, ''), lower(given['signal'])) as signal),
        files.path as source_file,
        files.loaded_at,
    from {{ changed(about_runs(source('raw', 'feedback'))) }} as feedback
    inner join {{ ref('stg_files') }} as files using (file_id)
)

select * exclude (file_id, record_number, digest, named_id)
from feedback
where signal is not null
qualify {{ is_latest('named_id, signal, span_id', 'created_at') }}
