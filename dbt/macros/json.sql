{# A score as JSON: 1 rather than 1.0, so that `scores->>'name' = '1'` holds. #}
{% macro json_number(value) -%}
    case
        when {{ value }} = floor({{ value }}) and abs({{ value }}) < 1e15
            then to_json({{ value }}::bigint)
        else to_json({{ value }})
    end
{%- endmacro %}


{# Aggregates rows into a JSON object with sorted keys, so that row order cannot show in it. #}
{% macro json_object_of(key, value) -%}
    to_json(map_from_entries(list_sort(list({'key': {{ key }}, 'value': {{ value }}}))))
{%- endmacro %}
