{#
  The rows of a raw table of remarks, each under the id of the run that it is about. A remark may
  name any of the run's traces or its conversation, and `named_id` is the one that it does.
#}
{% macro about_runs(relation) -%}
    (
        select
            remarks.* replace (coalesce(aliases.run_id, remarks.run_id) as run_id),
            remarks.run_id as named_id,
        from {{ relation }} as remarks
        left join {{ source('turns', 'run_aliases') }} as aliases on remarks.run_id = aliases.alias
    )
{%- endmacro %}
