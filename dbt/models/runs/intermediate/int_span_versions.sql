with loose_spans as not materialized (
    select *, hash(run_id, span_hash, part_hash) as identity_hash
    from {{ ref('int_named_spans') }}
    where not is_whole
),

-- Nearly every span is delivered once. Hashes find the others without a look at their ids.
contested as (
    select *
    from loose_spans
    semi join (select identity_hash from loose_spans group by all having count(*) > 1)
        using (identity_hash)
),

versions as (
    select
        contested.run_id,
        contested.span_row,
        contested.source,
        contested.has_ended,
        [
            case when stored.kind = 'tool' then stored.name end,
            case when stored.kind = 'tool' then stored.input end,
            stored.answer,
            stored.output_message_ids::varchar
        ] as deeds,
        first_value(deeds) over latest_first as latest_deeds,
        row_number() over latest_first as version,
        count(*) over (partition by run_id, stored.span_id, stored.part) as version_count,
    from {{ source('raw', 'spans') }} as stored
    inner join contested on stored.rowid = contested.span_row
    inner join {{ ref('stg_files') }} as files on stored.file_id = files.file_id
    window latest_first as (
        partition by run_id, stored.span_id, stored.part
        order by
            contested.has_ended desc,
            contested.text_bytes + contested.message_count > 0 desc,
            files.loaded_at desc,
            stored.started_ns desc nulls last,
            stored.file_id desc,
            stored.record_number desc,
            contested.source desc
    )
)

select
    run_id,
    span_row,
    source,
    version,
    version_count,
    has_ended and list_bool_or(
        list_transform(deeds, lambda deed, n: deed is not null and deed is distinct from latest_deeds[n])
    ) as is_other_attempt,
from versions
