{{ config(materialized='replace_runs', meta={'batch': 'changed'}) }}

{% set scores = {
    'human_labels': 'human.', 'production_outcomes': 'outcome.', 'grades': 'grade.',
    'llm_judge_scores': 'judge.', 'user_feedback_signals': 'feedback.',
} %}
{% set rubric = ['task_completion', 'tool_correctness', 'groundedness', 'policy_compliance'] %}
{% set everyday_metrics = {
    'grade': ['task', 'policy', 'efficiency', 'instrumentation'],
    'outcome': ['success', 'escalated'], 'feedback': ['rating'], 'human': rubric, 'judge': rubric,
} %}

with shown_metrics as (
    select
        run_id,
        metric,
        value,
        to_json(metric[instr(metric, '.') + 1:]) || ':' || case
            when metric = 'feedback.negative' then to_json(value > 0)
            else {{ json_number('value') }}
        end as member,
    from {{ changed(ref('run_metrics')) }} as metrics
    anti join (from {{ ref('judge_versions') }} where preference > 1) as older
        on metrics.metric = 'judge.' || older.criterion and metrics.scorer_version = older.judge_version
    where value is not null and contains(metric, '.') and metric not like 'grade.%.score'
),

-- Joining the members as text takes a third of the time of going through a map.
scores as (
    select
        run_id,
        {% for column, prefix in scores.items() %}
        ('{' || list_string_agg(
            list_sort(list(member) filter (starts_with(metric, '{{ prefix }}')))
        ) || '}')::json as {{ column }},
        {% endfor %}
        bool_or(value > 0) filter (metric = 'feedback.negative') as has_negative_feedback,
        {% for family, names in everyday_metrics.items() %}{% for name in names %}
        max(case when metric = '{{ family }}.{{ name }}' then value end) as {{ family }}_{{ name }},
        {% endfor %}{% endfor %}
    from shown_metrics
    group by run_id
),

cohorts as (
    select run_id, {{ json_object_of('cohort', 'cohort_value') }} as cohorts
    from {{ changed(ref('run_cohorts')) }}
    where cohort not in ('day', 'set')
    group by run_id
)

select
    runs.run_id,
    runs.trace_id,
    runs.origin,
    runs.task_id,
    coalesce(tasks.cluster_id, runs.cluster_id) as cluster_id,
    runs.trial,
    runs.conversation_id,
    runs.agent_version,
    runs.prompt_version,
    runs.model_name,
    runs.tool_versions,
    runs.environment,
    tasks.task_version,
    coalesce(tasks.is_retired, false) as is_task_retired,
    coalesce(cohorts.cohorts, '{}') as cohorts,
    coalesce(tasks.sets, []) as sets,
    runs.started_at,
    runs.latency_ms,
    runs.retry_count,
    runs.tool_call_count,
    runs.input_tokens,
    runs.output_tokens,
    runs.cost_usd,
    runs.final_output,
    runs.terminal_state = 'error' as has_crashed,
    runs.trace_status,
    {% for column in scores %}
    coalesce(scores.{{ column }}, '{}') as {{ column }},
    {% endfor %}
    runs.input as user_input,
    scores.has_negative_feedback,
    {% for family, names in everyday_metrics.items() %}{% for name in names %}
    scores.{{ family }}_{{ name }},
    {% endfor %}{% endfor %}
from {{ changed(ref('agent_runs')) }} as runs
left join {{ ref('tasks') }} as tasks using (task_id)
left join cohorts using (run_id)
left join scores using (run_id)
where runs.superseded_by is null
