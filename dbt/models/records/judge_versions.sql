{{ config(materialized='replace_all') }}

with called as (
    select unnest(criteria) as criterion, judge_version, first_judged_at
    from (
        select criteria, judge_version, min(requested_at) as first_judged_at
        from {{ source('judges', 'judge_requests') }}
        where other_run_id = ''
        group by all
    )
),

versions as (
    select criterion, judge_version, min(first_judged_at) as first_judged_at
    from (
        select criterion, judge_version, first_judged_at from {{ ref('stg_judge_versions') }}
        union all
        select criterion, judge_version, first_judged_at from called
    )
    group by all
),

aged as (
    select
        *,
        row_number() over (
            partition by criterion
            order by first_judged_at, {{ natural_key('judge_version') }}, judge_version
        )::integer as position,
    from versions
)

select
    criterion,
    judge_version,
    row_number() over (
        partition by criterion order by priority nulls last, position desc
    )::integer as preference,
    first_judged_at,
    position,
    priority is not null as is_configured,
from aged
left join {{ source('judge_settings', 'configured_judges') }} using (judge_version)
