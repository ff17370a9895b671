{{ config(materialized='replace_all') }}

with draws as (
    from {{ source('sampling', 'review_draws') }}
),

reviews as (
    select run_id, count(distinct reviewer) as reviewer_count, bool_or(adjudicated) as is_settled
    from {{ ref('human_labels') }}
    semi join draws using (run_id)
    group by run_id
),

-- A run whose messages have expired can no longer be reviewed.
readable_runs as (
    select run_id
    from {{ ref('agent_runs') }}
    semi join draws using (run_id)
    where 'messages' not in expired_fields
),

triggers_found as (
    select run_id, unnest(triggers) as trigger
    from {{ source('sampling', 'review_offers') }}
    semi join draws using (run_id)
),

causes as (
    select
        run_id,
        list_sort(list(distinct strategy)) as reasons,
        list_sort(list(distinct trigger)) as triggers,
    from triggers_found
    inner join {{ source('sampling_settings', 'review_strategies') }} using (trigger)
    group by run_id
)

select
    run_id,
    coalesce(reasons, ['random']) as reasons,
    coalesce(triggers, []) as triggers,
    inclusion_probability,
    draws.round,
    queue_position,
    reviews_wanted,
    coalesce(reviewer_count, 0)::integer as reviews_done,
    reviews_done < reviews_wanted and is_settled is not true and run_id in (from readable_runs)
        as is_open,
from draws
inner join {{ source('python', 'review_population') }} using (run_id)
left join causes using (run_id)
left join reviews using (run_id)
order by queue_position
