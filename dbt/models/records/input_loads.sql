{{ config(materialized='replace_all') }}

{% set annotations = ['labels', 'judgments', 'feedback', 'outcomes'] %}

with last_files as (
    select trace_id, max(file_id) as file_id
    from {{ source('raw', 'deliveries') }}
    where not is_copy
    group by trace_id
),

records as (
    select file_id, trace_status != 'ok' as is_broken
    from {{ ref('agent_runs') }}
    inner join last_files using (trace_id)
    where superseded_by is null
    {% for table in annotations %}
    union all select file_id, false from {{ source('raw', table) }}
    {% endfor %}
),

record_counts as (
    select file_id, count(*) as records, count_if(is_broken) as broken
    from records
    group by file_id
),

rejection_counts as (
    select file_id, count(*) as rejections
    from {{ source('raw', 'rejections') }}
    group by file_id
),

readings as (
    select
        loaded_at,
        kind,
        records,
        broken,
        greatest(coalesce(rejections, 0) - coalesce(lag(rejections) over same_path, 0), 0)
            as new_rejections,
        row_number() over same_path = 1
            and rejections > 0
            and file_id not in (select file_id from {{ source('raw', 'copies') }})
            and file_id not in (select file_id from {{ source('raw', 'deliveries') }})
            and records is null as is_refused,
    from {{ source('raw', 'files') }}
    left join record_counts using (file_id)
    left join rejection_counts using (file_id)
    where stamp is not null and kind != 'tasks'
    window same_path as (partition by path order by file_id)
)

select
    loaded_at,
    kind,
    count(*) as file_count,
    count(*) filter (is_refused) as refused_file_count,
    coalesce(sum(records), 0)::bigint as record_count,
    sum(new_rejections)::bigint as rejected_count,
    coalesce(sum(broken), 0)::bigint as broken_count,
from readings
group by loaded_at, kind
order by loaded_at, kind
