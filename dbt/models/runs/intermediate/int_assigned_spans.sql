{{ config(materialized='ephemeral') }}

with spans as not materialized (
    select * from {{ ref('int_named_spans') }}
),

versions as not materialized (
    select * from {{ ref('int_span_versions') }}
),

latest_spans as not materialized (
    from spans anti join (from versions where version > 1) using (run_id, span_row, source)
),

rivals as (
    select latest_spans.*, records.* exclude (run_id, whole_record, source)
    from latest_spans
    inner join {{ ref('int_rival_records') }} as records
        on
            latest_spans.run_id = records.run_id
            and latest_spans.whole_record is not distinct from records.whole_record
            and coalesce(records.source, latest_spans.source) = latest_spans.source
),

superseded as (
    select * exclude (is_main, is_superseded, is_added, precedence), 0 as age
    from rivals
    where is_superseded and is_whole

    union all

    -- A retry that reuses the ids of its spans: the nth attempt back has the nth version of each.
    select spans.*, attempts.age
    from spans
    inner join (select distinct run_id, version as age from versions where is_other_attempt) as attempts
        using (run_id)
    left join versions using (run_id, span_row, source)
    where not is_whole and coalesce(version = least(attempts.age, version_count), true)
),

renamed as (
    select
        * exclude (age) replace (
            {{ superseded_id(
                'dense_rank() over (partition by trace_id order by age desc, whole_record, superseded.run_id)'
            ) }} as run_id
        ),
        0 as precedence,
        false as is_added,
        superseded.run_id as superseded_by,
    from superseded
)

select *, 0 as precedence, false as is_added, null::varchar as superseded_by
from latest_spans
anti join {{ ref('int_rival_records') }} using (run_id)

union all by name

select * exclude (is_main, is_superseded)
from rivals
where is_main or (is_added and position = 0)

union all by name

from renamed

union all by name

-- A results row may be all that names the task and version, which its run's attempts share.
select
    rivals.* exclude (is_main, is_superseded) replace (attempts.run_id as run_id),
    attempts.superseded_by,
from rivals
inner join (select distinct run_id, superseded_by from renamed) as attempts
    on rivals.run_id = attempts.superseded_by
where is_added and position = 0 and not is_superseded
