{#
  Each row of a relation beside the given columns of its span as that is stored: merged if it came in
  fragments, and else straight from the raw table. The relation has `span_key`, `span_row` and
  `id_prefix`, which sets apart the spans of traces that are one run and use the same ids.
#}
{% macro with_stored(relation, columns) -%}
    {% set cells %}
    {% for column in columns %}
    {{ "coalesce(id_prefix, '') ||" if column.endswith('span_id') }} stored.{{ column }} as {{ column }},
    {% endfor %}
    {% endset %}
    select given.*, {{ cells }}
    from {{ source('raw', 'spans') }} as stored
    inner join (
        from {{ relation }} anti join {{ in_part(ref('int_merged_fragments')) }} using (span_key)
    ) as given on stored.rowid = given.span_row

    union all

    select given.*, {{ cells }}
    from {{ relation }} as given
    inner join {{ in_part(ref('int_merged_fragments')) }} as stored using (span_key)
{%- endmacro %}


{#
  Each row of a relation beside the text of its `message_row`. Rows lie together where ids do not,
  so this unpacks only the stretches of the raw table that hold the part's messages.
#}
{% macro with_text(relation) -%}
    (
        select given.*, stored.content, stored.tool_calls, stored.tool_call_id, stored.is_error
        from {{ source('raw', 'messages') }} as stored
        inner join {{ relation }} as given on stored.rowid = given.message_row
    )
{%- endmacro %}


{# The clocks behind one trace may disagree by anything less than this many nanoseconds. #}
{% macro clock_skew_ns() -%} 1000000000 {%- endmacro %}


{# A stored span's duration in milliseconds. One that seems to end just before it starts took none. #}
{% macro latency_of_span() -%}
    coalesce(
        case when isfinite(latency_ms) and latency_ms >= 0 then latency_ms end,
        case
            when ended_ns >= started_ns then (ended_ns - started_ns) / 1e6
            when ended_ns < started_ns then if(started_ns - ended_ns < {{ clock_skew_ns() }}, 0, null)
        end
    )
{%- endmacro %}


{# The id of a trace's nth superseded attempt. #}
{% macro superseded_id(nth) -%}
    concat(trace_id, '~superseded~', {{ nth }})
{%- endmacro %}


{# A tool's name without the case and punctuation that frameworks change. #}
{% macro plain_name(name) -%}
    translate(lower({{ name }}), '_-./: ', '')
{%- endmacro %}


{# The ids of the documents in a tool's JSON result. Null unless each document has one. #}
{% macro document_ids(result) -%}
    (
        select case when len(ids) = list_count(ids) then ids end
        from (
            select list_transform(
                coalesce(
                    try_cast(body as json[]),
                    {% for key in ['documents', 'results', 'hits', 'matches', 'data'] %}
                    try_cast(body -> '{{ key }}' as json[]){{ ',' if not loop.last }}
                    {% endfor %}
                ),
                lambda doc: coalesce(
                    {% for path in ['', 'metadata.'] %}{% for key in ['id', 'doc_id', 'document_id', 'doc_uri', 'source'] %}
                    doc ->> '$.{{ path }}{{ key }}',
                    {% endfor %}{% endfor %}
                    null
                )
            ) as ids
            from (select try_cast({{ result }} as json) as body)
        )
    )
{%- endmacro %}


{#
  Whether a tool found nothing: `[]`, `{}`, "No results", or a flat object with an empty list of
  results. A blank or null is what tools without a result return, so it is not one. Expiry has the
  same pattern, `EMPTY_RESULT` in pipeline/removal/places.py.
#}
{% macro is_empty_result(result) -%}
    if(
        strlen({{ result }}) > 1000,
        false,
        regexp_matches({{ result }}, '(?i)^[\s"]*(\[\s*\]|\{\s*\}|no (results|matches|documents)( found)?\.?|\{[^\[\]{}]*\W(results?|items|data|hits|matches|documents|records|rows)\W\s*:\s*\[\s*\][^\[\]{}]*\})[\s"]*$')
    )
{%- endmacro %}
