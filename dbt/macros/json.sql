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


{# JSON, bare or in a code fence, with its letters as themselves and not as \u escapes. Other text stays. #}
{% macro without_escapes(text) -%}
    case
        when not contains({{ text }}, '\u') then {{ text }}
        when not json_valid(regexp_replace({{ text }}, '^\s*```\w*|```\s*$', '', 'g')) then {{ text }}
        else array_to_string(
            list_transform(
                regexp_extract_all({{ text }}, '(?i)(\\u(00[89a-f].|0[^0]..|[^0]...))+|\\.|[^\\]+'),
                lambda piece: if(piece like '\u____%', ('"' || piece || '"') ->> '$', piece)
            ),
            ''
        )
    end
{%- endmacro %}
