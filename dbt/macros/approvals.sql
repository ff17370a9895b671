{# What an approval with this status decided. One that failed granted nothing. #}
{% macro approval_word(status) -%}
    case {{ status }}
        when 'ok' then 'granted' when 'blocked' then 'denied' when 'error' then 'denied'
        when 'unclear' then 'unclear'
    end
{%- endmacro %}
