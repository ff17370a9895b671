{{ config(materialized='replace_runs', meta={'batch': 'changed', 'compression': 'dictionary'}) }}

{% set measures = ['latency_ms', 'cost_usd', 'input_tokens', 'output_tokens', 'retry_count'] %}

with runs as (
    select
        run_id,
        {% for measure in measures %}
        {{ measure }}::double as {{ measure }},
        {% endfor %}
        (retry_count > 0)::double as retried,
    from {{ changed(ref('agent_runs')) }}
    where superseded_by is null
),

metrics as (
    select run_id, metric, '' as scorer_version, value
    from (unpivot runs on columns(* exclude (run_id)) into name metric value value)

    union all

    select run_id, 'judge.' || criterion, judge_version, score
    from {{ changed(ref('llm_judge_results')) }}
    where is_sampled

    union all

    select run_id, 'agreement.' || criterion, judge_version, is_agreed::integer
    from {{ changed(ref('judge_label_pairs')) }}
    semi join (from {{ ref('judge_versions') }} where preference = 1) using (criterion, judge_version)

    {% for kind in ['outcome', 'label', 'feedback', 'grade'] %}
    union all

    select run_id, metric, scorer_version, value from {{ ref('int_' ~ kind ~ '_metrics') }}
    {% endfor %}
)

-- What was said about a run that has not arrived waits for it.
select run_id, metric, scorer_version, value::double as value
from metrics
semi join (select run_id from runs) using (run_id)
order by run_id -- with a run's rows together, its id is stored once
