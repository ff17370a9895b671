{{ config(materialized='ephemeral') }}

{# 0 if any failed. Else null if any abstained or errored, so that missing evidence never passes. #}
{% set all_passed -%}
    case when bool_or(verdict = 'fail') then 0 when bool_and(verdict = 'pass') then 1 end
{%- endset %}

with grades as not materialized (
    from {{ changed(ref('run_grades')) }}
),

metrics as (
    select run_id, 'grade.' || grader as metric, case verdict when 'pass' then 1 when 'fail' then 0 end as value
    from grades

    union all

    select run_id, 'grade.' || grader || '.score', score
    from grades
    semi join {{ source('settings', 'scored_graders') }} using (grader)

    union all

    select run_id, 'grade.' || dimension, {{ all_passed }}
    from grades
    group by run_id, dimension

    union all

    select run_id, 'looped', 1 - {{ all_passed }}
    from grades
    semi join (from {{ changed(ref('agent_runs')) }} where model_call_count + tool_call_count > 0)
        using (run_id)
    where grader in ('max_repeats', 'repeated_calls', 'alternation')
    group by run_id
)

select run_id, metric, '' as scorer_version, value::double as value from metrics
