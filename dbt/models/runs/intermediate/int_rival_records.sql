{% set latest_first = 'loaded_at desc, started_ns desc nulls last, whole_record desc, source desc' %}

with spans as not materialized (
    select * from {{ ref('int_named_spans') }}
),

whole_runs as not materialized (
    select run_id from spans where is_whole and position = 0
),

-- Nearly every run is one whole record, or loose spans alone.
contested_spans as (
    select run_id, span_row, whole_record, source
    from spans
    where run_id in (
        select run_id from whole_runs group by all having count(*) > 1
        union all
        select run_id from (from spans where not is_whole) semi join whole_runs using (run_id)
    )
),

-- A run's loose spans count as one record. A whole run's last message is its answer, if it has one.
delivered as (
    select
        run_id,
        whole_record,
        is_whole,
        case when is_whole then contested_spans.source end as source,
        min(digest) as digest,
        max(file_id) as file_id,
        max(files.real_path) as path,
        max(loaded_at) as loaded_at,
        min(started_ns) as started_ns,
        bool_or(if(is_whole, position > 0, stored.kind not in ('agent', 'other'))) as has_steps,
        bool_or(position = 0 and input is not null) as has_input,
        bool_or(position = 0 and status = 'error') as has_crashed,
        bool_or(position = 0 and status != 'open') as has_ending,
        bool_or(contains(attributes, '"outcomes.')) is true as has_outcomes,
        bool_or(contains(attributes, '"tool_calls":[]')) is true as states_no_calls,
        min((status, input_message_ids[-1])) filter (position = 0) as ending,
        coalesce(list((name, input) order by position) filter (stored.kind = 'tool'), []) as calls,
        hash(calls, list((stored.kind, status, input_message_ids) order by position)) as deeds,
    from {{ source('raw', 'spans') }} as stored
    inner join contested_spans on stored.rowid = contested_spans.span_row
    inner join {{ ref('stg_files') }} as files using (file_id)
    group by run_id, whole_record, is_whole, case when is_whole then contested_spans.source end
),

-- A record is overwritten if its file later held other records of the run, and no longer this one.
last_readings as (
    select digest, files.real_path as path, max(file_id) as last_file_id
    from {{ source('raw', 'copies') }}
    semi join delivered using (digest)
    inner join {{ ref('stg_files') }} as files using (file_id)
    group by all
),

records as (
    select
        delivered.*,
        greatest(file_id, last_file_id)
            < max(greatest(file_id, last_file_id)) over (partition by run_id, path) as is_overwritten,
        (has_steps, not is_whole, has_ending, has_input) as richness,
    from (
        from delivered
        qualify row_number() over (partition by run_id, digest order by {{ latest_first }}) = 1
    ) as delivered
    left join last_readings using (digest, path)
),

richest as (
    from records
    qualify row_number() over (partition by run_id order by richness desc, {{ latest_first }}) = 1
),

-- A record without steps is a results row, unless it tells of another attempt from start to end.
compared as (
    select
        records.*,
        records.richness = richest.richness or (
            richest.is_whole
            and records.has_input
            and records.has_ending
            and (records.has_outcomes <= richest.has_outcomes or richest.has_crashed)
            and (
                records.states_no_calls
                or records.ending != richest.ending
                or records.started_ns > richest.started_ns
            )
        ) is true as is_version,
    from records
    inner join richest using (run_id)
),

main_records as (
    from compared
    where is_version
    qualify row_number() over (partition by run_id order by {{ latest_first }}) = 1
),

judged as (
    select
        records.*,
        main.is_whole as is_beside_whole,
        (records.whole_record, records.source) is not distinct from (main.whole_record, main.source)
            as is_main,
        records.is_version and (records.has_ending or records.has_steps) as is_attempt,
        -- A retry starts later. Without times, only its calls tell it from a correction.
        records.is_overwritten
        and records.is_version
        and records.has_steps <= (main.has_steps or main.states_no_calls)
        and coalesce(main.started_ns <= records.started_ns, list_has_all(main.calls, records.calls))
            as is_corrected,
        (is_attempt or records.has_steps) and records.deeds != main.deeds and not is_corrected
            as is_superseded,
    from compared as records
    inner join main_records as main using (run_id)
)

select
    run_id,
    whole_record,
    source,
    is_main,
    is_superseded,
    not is_main and not (is_attempt and is_overwritten) and not (is_superseded and is_beside_whole)
        as is_added,
    row_number() over (
        partition by run_id
        order by is_whole desc, loaded_at desc, is_version, is_main desc, {{ latest_first }}
    )::integer as precedence,
from judged
