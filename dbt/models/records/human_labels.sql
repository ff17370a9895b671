{{ config(materialized='replace_runs', meta={'batch': 'changed'}) }}

-- Adjudicating keeps the reviewer's own label, or each settled disagreement would raise agreement.
with latest as (
    select *
    from {{ changed(ref('stg_labels')) }}
    where not is_outdated and not is_off_scale
    qualify {{ is_latest('run_id, criterion, reviewer, adjudicated', 'labeled_at') }}
)

select
    run_id,
    criterion,
    score,
    reviewer,
    labeled_at,
    span_id,
    severity,
    note,
    adjudicated,
    criterion_version,
    source_file,
    loaded_at,
from latest
where not withdrawn
qualify not adjudicated or {{ is_latest('run_id, criterion, reviewer', 'labeled_at') }}
