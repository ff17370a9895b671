{{ config(materialized='replace_runs', meta={'batch': 'new_input'}) }}

with runs as (
    select
        runs.run_id,
        runs.started_at,
        runs.model_name,
        -- What a task says of itself holds for all its runs, so that versions are sliced alike.
        json_merge_patch(runs.cohorts, coalesce(tasks.cohorts, '{}')) as cohorts,
        tasks.sets,
    from {{ with_new_input(ref('agent_runs')) }} as runs
    left join {{ ref('tasks') }} as tasks using (task_id)
),

declared as (
    select run_id, unnest(map_entries(cohorts::map(varchar, varchar)), max_depth := 2) from runs
)

select run_id, key as cohort, value as cohort_value from declared where key not in ('all', '')

union

select run_id, 'set', unnest(sets) from runs

union

select run_id, 'day', strftime(started_at, '%Y-%m-%d')
from runs
where started_at is not null and not json_exists(cohorts, '$.day')

union

select run_id, 'model_name', model_name
from runs
where
    model_name is not null
    and not json_exists(cohorts, '$.model_name')
    and (select list_contains(cohorts, 'model_name') from {{ source('settings', 'build') }})
