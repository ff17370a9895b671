{{ config(materialized='replace_runs', meta={'batch': 'changed'}) }}

with valid as (
    from {{ changed(ref('stg_labels')) }}
    where not is_outdated and not is_off_scale
    -- Taking a label back takes back the reviewer's earlier scores of steps too.
    qualify step_id is null or (
        coalesce(labeled_at, loaded_at) < max(coalesce(labeled_at, loaded_at)) filter (withdrawn)
            over (partition by run_id, criterion, reviewer)
    ) is not true
),

-- Adjudicating keeps the reviewer's own label, or each settled disagreement would raise agreement.
latest as (
    from {{ across_steps('valid', 'run_id, criterion, reviewer, adjudicated', 'labeled_at') }}
)

select
    run_id,
    criterion,
    score,
    reviewer,
    labeled_at,
    span_id,
    step_scores,
    severity,
    note,
    adjudicated,
    criterion_version,
    source_file,
    loaded_at,
from latest
where not withdrawn
qualify not adjudicated or {{ is_latest('run_id, criterion, reviewer', 'labeled_at') }}
