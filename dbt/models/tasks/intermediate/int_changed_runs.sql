{% set annotations = ['labels', 'judgments', 'feedback', 'outcomes'] %}

with new_files as (
    select file_id from {{ ref('stg_files') }} where is_new
)

select run_id from {{ ref('int_rebuilt_runs') }}

{% for table in annotations %}
union

select run_id from {{ source('raw', table) }} semi join new_files using (file_id)
{% endfor %}

union

select run_id
from {{ ref('agent_runs') }}
where
    task_id in (select task_id from {{ ref('stg_tasks') }} where is_changed)
    or (select is_regrading from {{ source('settings', 'build') }})

union

-- Until its span arrived, a score that names only that span stood under an id of its own.
{% for table in ['labels', 'judgments', 'feedback'] %}
select 'span:' || span_id
from {{ source('raw', table) }}
semi join {{ ref('int_rebuilt_runs') }} using (run_id)
where span_id is not null and (select after_file_id > 0 from {{ source('settings', 'build') }})

union

{% endfor %}
-- Whether a crash fails `grade.task` depends on the other tasks too.
select run_id
from {{ ref('agent_runs') }}
where
    origin = 'suite'
    and terminal_state = 'error'
    and exists (from {{ ref('stg_files') }} where is_new and kind = 'tasks')

union

-- The rubric decides which labels count, also of runs that have not arrived.
select run_id
from {{ source('raw', 'labels') }}
where (select is_regrading from {{ source('settings', 'build') }})

union

-- A new judge version changes which score is shown for the runs that older ones judged.
select run_id
from {{ source('raw', 'judgments') }}
where exists (
    from {{ ref('stg_judge_versions') }} where preference = 1 and former_preference > 1
)
