{{ config(materialized='replace_all') }}

with called as (
    select
        run_id as first_run_id,
        other_run_id as second_run_id,
        criterion,
        judge_version,
        score,
        status,
        reason,
    from {{ ref('int_called_verdicts') }}
    where other_run_id != ''
),

imported as (
    select
        if(is_swapped, other_run_id, run_id) as first_run_id,
        if(is_swapped, run_id, other_run_id) as second_run_id,
        coalesce(nullif(criterion, ''), given['criterion']) as criterion,
        coalesce(nullif(judge_version, ''), given['judge_version']) as judge_version,
        if(is_swapped, 1 - score, score) as score,
        if(score is null, 'abstained', 'scored') as status,
        reason,
        judged_at,
        loaded_at,
        file_id,
        record_number,
    from (
        select judgments.* replace (coalesce(others.run_id, other_run_id) as other_run_id)
        from {{ about_runs(source('raw', 'judgments')) }} as judgments
        left join {{ source('turns', 'run_aliases') }} as others on other_run_id = others.alias
    )
    inner join {{ ref('stg_files') }} using (file_id)
    where other_run_id is not null
)

select * from called

union all

select * exclude (judged_at, loaded_at, file_id, record_number)
from imported
anti join called using (first_run_id, second_run_id, criterion, judge_version)
where criterion is not null and judge_version is not null
qualify {{ is_latest('first_run_id, second_run_id, criterion, judge_version', 'judged_at') }}
