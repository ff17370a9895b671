with outcomes as (
    select
        outcomes.* replace (coalesce(nullif(name, ''), given['name']) as name),
        files.loaded_at,
    from {{ changed(about_runs(source('raw', 'outcomes'))) }} as outcomes
    inner join {{ ref('stg_files') }} as files using (file_id)
)

select run_id, name, value, observed_at
from outcomes
where name is not null
qualify {{ is_latest('run_id, name', 'observed_at') }}
