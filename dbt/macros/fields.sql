{#
  The values that spans offer for the fields of their runs: one row per `owner` and offer. The
  relation has the owner's columns, `span_row`, `source` and `is_root`. The lowest `priority` wins,
  and then the lowest `distance`, which favours the root and the agent.
#}
{% macro field_offers(relation, owner) -%}
(
    with spans as not materialized (
        select given.*, spans.kind, spans.task_id, spans.attributes, spans.resource
        from {{ source('raw', 'spans') }} as spans
        inner join (select {{ owner }}, span_row, source, is_root from {{ relation }}) as given
            on spans.rowid = given.span_row
    ),

    objects as materialized (
        select
            {{ owner }},
            source,
            attributes as object,
            task_id,
            min(case when is_root then 0 when kind = 'agent' then 1 else 2 end) as distance,
        from spans
        where attributes is not null
        group by all

        union all

        -- A trace can cross services, and the one that ran the agent is the one that describes it.
        select
            {{ owner }},
            source,
            resource,
            null,
            min(case kind when 'agent' then 3 when 'model' then 4 else 6 - is_root::int end),
        from spans
        where resource is not null
        group by all
    ),

    -- Most objects repeat, so each is parsed once. Not as a map: redaction can make two keys equal.
    entries as (
        select source, object, unnest(json_keys(object)) as key, unnest(object ->> '$.*') as value
        from (select distinct source, object from objects)
    ),

    object_fields as (
        select entries.source, object, field_keys.field, entries.value, field_keys.priority
        from entries
        inner join {{ source('settings', 'field_keys') }} as field_keys using (source, key)
        where entries.value != ''

        union all

        select source, object, key, value, 100
        from entries
        where
            contains(key, '.')
            and split_part(key, '.', 1) in ('cohorts', 'outcomes', 'tool_versions', 'environment')
            and value != ''
    )

    select
        {{ owner }},
        field,
        -- The attributes were redacted, and a task id must not be.
        case
            when field = 'agent_version' then trim(value)
            when field != 'task_id' then value
            when priority = 100 then coalesce(objects.task_id, aliases.task_id, value)
            else coalesce(aliases.task_id, value)
        end as value,
        priority,
        distance,
    from object_fields
    left join {{ source('settings', 'task_aliases') }} as aliases on object_fields.value = aliases.alias
    inner join objects using (source, object)

    union all

    select {{ owner }}, field, value, priority, 0
    from (select distinct {{ owner }}, source from {{ relation }})
    inner join {{ source('settings', 'field_values') }} using (source)
)
{%- endmacro %}
