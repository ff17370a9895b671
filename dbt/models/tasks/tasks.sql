{{ config(materialized='replace_all') }}

with scripts as (
    select
        *,
        nullif(attributes ->> '$.turns[*]', []) as turns,
        -- Beside a plain input, a goal is only a note.
        if(
            json_type(attributes, '$.goal') = 'VARCHAR' and (turns is not null or input is null),
            attributes ->> 'goal',
            null
        ) as goal,
    from {{ ref('stg_tasks') }}
),

readings as (
    -- `ingest/redacted.py` computes the same version for the runs that `evalhouse run` writes.
    select
        *,
        md5(to_json(list_concat(
            [input, ideal, expected_tools, contract],
            if(turns is null and goal is null, [], list_prepend(goal, turns))
        )))[:12] as task_version,
    from scripts
),

edits as (
    select task_id, loaded_at
    from readings
    inner join {{ ref('stg_files') }} using (file_id)
    qualify task_version != lag(task_version) over (
        partition by task_id order by file_id, record_number
    )
),

edit_times as (
    select task_id, list_sort(list(distinct loaded_at)) as edited_at from edits group by task_id
)

select
    task_id,
    not is_in_force as is_retired,
    input,
    turns,
    goal,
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
    task_version,
    coalesce(edited_at, []) as edited_at,
    source_file,
from readings as tasks
left join edit_times using (task_id)
cross join {{ source('settings', 'build') }} as build
qualify row_number() over (
    partition by task_id
    order by
        is_in_force desc,
        is_current desc,
        case when is_current then source_file end,
        file_id desc
) = 1
