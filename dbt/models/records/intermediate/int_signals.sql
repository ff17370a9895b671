{{ config(materialized='ephemeral') }}

select
    run_id,
    signal,
    value,
    text,
    created_at,
    span_id,
    'event' as source,
    1.0::double as strength,
    concat_ws(' = ', signal, value) as evidence,
    'explicit' as extractor_version,
from {{ ref('stg_feedback') }}

union all by name

select *, if(said_in_run_id is null, 'trace', 'conversation') as source
from {{ changed(source('feedback', 'extracted_signals')) }}
