{{ config(materialized='replace_all') }}

select real_path as file, kind, stamp, loaded_at
from {{ ref('stg_files') }}
where is_current
