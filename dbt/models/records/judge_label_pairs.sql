{{ config(materialized='replace_runs', meta={'batch': 'changed'}) }}

with labelled as (
    select run_id, criterion, bool_and(score = floor(score)) as is_whole
    from {{ changed(ref('human_labels')) }}
    group by all
),

pairs as (
    select
        run_id,
        criterion,
        judge_version,
        results.score as judge_score,
        labels.value as human_score,
        is_whole,
    from {{ changed(ref('llm_judge_results')) }} as results
    inner join labelled using (run_id, criterion)
    semi join {{ changed(ref('agent_runs')) }} using (run_id)
    inner join {{ ref('int_label_metrics') }} as labels using (run_id)
    where
        labels.metric = 'human.' || criterion
        and isfinite(judge_score)
        and isfinite(human_score)
)

-- A score halfway between two grades is neither of them.
select
    * exclude (is_whole),
    if(is_whole and abs(judge_score % 1) != 0.5, round(judge_score), judge_score) + 0 as judge_grade,
    if(is_whole, round(human_score), human_score) + 0 as human_grade,
    judge_grade = human_grade as is_agreed,
from pairs
where not (is_whole and abs(human_score % 1) = 0.5)
