{{ config(materialized='replace_all') }}

with outcomes as (
    select distinct run_id, name from {{ about_runs(source('raw', 'outcomes')) }}
),

records as (
    select 'labels' as kind, run_id from {{ ref('human_labels') }}
    union all select 'judgments', run_id from {{ ref('llm_judge_results') }}
    union all select 'feedback', run_id from {{ ref('user_feedback_signals') }}
    union all select 'outcomes', run_id from outcomes
)

select kind, run_id, count(*) as record_count
from records
anti join {{ ref('agent_runs') }} using (run_id)
group by kind, run_id
order by kind, run_id
