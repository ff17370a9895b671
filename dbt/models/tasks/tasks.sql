{{ config(materialized='replace_all') }}

select
    task_id,
    not is_in_force as is_retired,
    input,
    ideal,
    expected_tools::json as expected_tools,
    contract::json as contract,
    cluster_id,
    -- The config can also name a task's other columns as cohorts.
    json_merge_patch(
        to_json(map_from_entries(list_filter(
            map_entries(coalesce(attributes, '{}')::json::map(varchar, varchar)),
            lambda entry: list_contains(build.cohorts, entry.key) and entry.value is not null
        ))),
        coalesce(tasks.cohorts, '{}')
    ) as cohorts,
    coalesce(sets, '[]')::json::varchar[] as sets,
    attributes::json as attributes,
    md5(to_json([input, ideal, expected_tools, contract]))[:12] as task_version,
    source_file,
from {{ ref('stg_tasks') }} as tasks
cross join {{ source('settings', 'build') }} as build
qualify row_number() over (
    partition by task_id
    order by
        is_in_force desc,
        is_current desc,
        case when is_current then source_file end,
        file_id desc
) = 1
