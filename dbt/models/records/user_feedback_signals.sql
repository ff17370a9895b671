{{ config(materialized='replace_runs', meta={'batch': 'changed'}) }}

with signals as (
    select * from {{ ref('int_routed_signals') }}
),

rules as (
    select signal, kind, bad_from, bad_to
    from (select distinct signal from signals)
    inner join {{ source('feedback', 'feedback_rules') }} on regexp_matches(signal, pattern)
    qualify row_number() over (partition by signal order by priority) = 1
),

valued as (
    select
        * replace (
            case kind
                when 'rating' then value
                when 'good' then (coalesce(value, 1) > 0)::double
                when 'bad' then (coalesce(value, 1) != 0)::double
                else coalesce(value, 1)
            end as value
        )
    from signals
    left join rules using (signal)
)

select
    run_id,
    signal,
    value,
    case
        when source = 'trace' then false -- the user said nothing
        when kind = 'rating' then value between bad_from and bad_to
        when kind = 'good' then value = 0
        when kind = 'bad' then value = 1
        when kind = 'neutral' or source = 'conversation' then false
    end as is_negative,
    strength,
    evidence,
    text,
    source,
    said_in_run_id,
    message_position,
    coalesce(created_at, said_at) as created_at,
    stage,
    span_id,
    stage_span_id,
    extractor_version,
from valued
