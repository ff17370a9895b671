{{ config(meta={'batch': 'rebuilt'}) }}

with current_spans as not materialized (
    select * from {{ in_part(ref('int_current_spans')) }}
),

field_keys as not materialized (
    select * from {{ source('settings', 'field_keys') }}
),

-- These two keys name no attribute: the first user message, and a span's model, which is a column.
named_keys as (
    select distinct run_key, field_keys.*
    from current_spans
    inner join field_keys using (source)
    where key = 'input' or (key = 'model_name' and field != 'model_name')
),

candidates as (
    from {{ field_offers('current_spans', 'run_key, precedence') }}

    union all

    select
        run_key,
        0,
        field,
        if(list_contains(kept.expired_fields, 'messages'), kept.naming_input, texts.input) as text,
        priority,
        0
    from {{ in_part(ref('int_run_endings')) }} as texts
    inner join (from named_keys where key = 'input') using (run_key)
    left join {{ ref('int_kept_runs') }} as kept using (run_key)
    where text is not null

    union all

    select run_key, 0, field, model_name, priority, 9
    from {{ in_part(ref('int_run_totals')) }}
    inner join (from named_keys where key = 'model_name') using (run_key)
    where model_name is not null
),

winners as (
    select
        run_key,
        field,
        arg_min(value, (priority, precedence, distance, value)) as value,
        min(priority) = 0 as is_mapped,
    from candidates
    group by run_key, field
)

select run_key, run_id, field, value, is_mapped
from winners
inner join {{ in_part(ref('int_rebuilt_runs')) }} using (run_key)
