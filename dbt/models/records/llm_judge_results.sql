{{ config(materialized='replace_runs', meta={'batch': 'changed'}) }}

{% set shared = 'run_id, criterion, score, judge_version, judged_at, confidence, reason, span_id' %}

with called as (
    select
        {{ shared }},
        null::struct(span_id varchar, score double)[] as step_scores,
        status,
        coalesce(is_sampled, false) as is_sampled,
        null::varchar as source_file,
        requested_at as loaded_at,
    from {{ changed(ref('int_called_verdicts')) }}
    left join {{ source('judges', 'judge_samples') }} using (judge_version, run_id)
    where other_run_id = ''
)

select * from called

union all

select
    {{ shared }},
    step_scores,
    if(score is null, 'abstained', 'scored') as status,
    true as is_sampled,
    source_file,
    loaded_at,
from {{ ref('stg_judgments') }}
anti join called using (run_id, criterion, judge_version)
