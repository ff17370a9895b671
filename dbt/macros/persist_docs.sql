{#
  Stores a model's descriptions as comments, in one statement. It takes the place of dbt's macro,
  which searches the catalog of every attached database twice for each model.
#}
{% macro duckdb__persist_docs(relation, model, for_relation, for_columns) -%}
    {% set with_relation = for_relation and config.persist_relation_docs() and model.description %}
    {% set with_columns = for_columns and config.persist_column_docs() and model.columns %}
    {% if with_relation or with_columns %}
        {% set present = get_columns_in_query('from ' ~ relation) | map('lower') | list %}
        {% call statement('persist_docs') %}
            comment on {{ relation.type }} {{ relation }} is {{ literal(model.description if with_relation) }};
            {% for name, column in model.columns.items() if with_columns and name | lower in present %}
            comment on column {{ relation }}."{{ name }}" is {{ literal(column.description) }};
            {% endfor %}
        {% endcall %}
    {% endif %}
{%- endmacro %}


{# A text as a string in SQL, or null if it is empty. #}
{% macro literal(text) -%}
    {{ "'" ~ text | replace("'", "''") ~ "'" if text else 'null' }}
{%- endmacro %}
