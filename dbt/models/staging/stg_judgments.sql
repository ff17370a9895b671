with judgments as (
    select
        judgments.* replace (
            coalesce(nullif(criterion, ''), given['criterion']) as criterion,
            coalesce(nullif(judge_version, ''), given['judge_version']) as judge_version
        ),
        files.path as source_file,
        files.loaded_at,
    from {{ changed(about_runs(source('raw', 'judgments'))) }} as judgments
    inner join {{ ref('stg_files') }} as files using (file_id)
    where other_run_id is null
),

latest as (
    from {{ across_steps('judgments', 'named_id, criterion, judge_version', 'judged_at') }}
    where criterion is not null and judge_version is not null
)

-- Of the scores of a run's several traces, the lowest counts.
select * exclude (file_id, record_number, digest, other_run_id, is_swapped, named_id)
from latest
qualify row_number() over (partition by run_id, criterion, judge_version order by score, named_id) = 1
