{{ config(materialized='replace_all') }}

select
    files.path as file,
    rejections.line,
    rejections.reason,
    files.kind,
    coalesce(rejections.mentions, []) as mentions,
    coalesce(rejections.is_cut_off, false) as is_cut_off,
from {{ source('raw', 'rejections') }} as rejections
inner join {{ ref('stg_files') }} as files using (file_id)
where files.is_current

union all

select
    rows.source_file,
    null,
    format('The task {} is also in {}, which counts. Remove one of the two.', task_id, tasks.source_file),
    'tasks',
    [],
    false,
from {{ ref('stg_tasks') }} as rows
inner join {{ ref('tasks') }} as tasks using (task_id)
where rows.is_current and rows.source_file != tasks.source_file

union all

select source_file, null, reason, 'labels', [], false from {{ ref('int_refused_labels') }}
