with outcomes as (
    select
        outcomes.* replace (coalesce(nullif(name, ''), given['name']) as name),
        files.loaded_at,
    from {{ changed(about_runs(source('raw', 'outcomes'))) }} as outcomes
    inner join {{ ref('stg_files') }} as files using (file_id)
)

-- An outcome that was measured on several steps is their mean.
select run_id, name, list_avg(list_sort(list(value))) as value, max(observed_at) as observed_at
from (
    from {{ without_restated('outcomes', 'run_id, name, value, observed_at') }}
    qualify {{ is_latest('run_id, name, step_id', 'observed_at') }}
)
where name is not null
group by run_id, name
