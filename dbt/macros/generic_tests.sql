{# In a build, a test looks only at the runs that it derived. The others passed it in their own. #}
{% macro get_where_subquery(relation) -%}
    {%- set tested = graph.nodes[model.attached_node] if execute and var('in_build', false) -%}
    {%- if tested and tested.config.materialized == 'replace_runs' -%}
        (from {{ relation }} where run_id in (select run_id from {{ batch_runs(tested.config.meta.batch) }}))
    {%- else -%}
        {{ relation }}
    {%- endif -%}
{%- endmacro %}


{# Holds a model to its grain. Only rows whose hashes meet are compared, which spares memory. #}
{% test one_row_per(model, columns) %}
    {% set key = columns | join(', ') %}
    select {{ key }}
    from {{ model }}
    where hash({{ key }}) in (select hash({{ key }}) from {{ model }} group by all having count(*) > 1)
    group by all
    having count(*) > 1
{% endtest %}
