{# The runs of the part that is being graded, each with its contract's id. #}
{% macro graded_runs() -%}
    {{ in_part(source('grading', 'run_contracts')) }}
{%- endmacro %}


{# The rows of a model that belong to those runs, each with that id. #}
{% macro graded(relation) -%}
    (from {{ relation }} inner join {{ graded_runs() }} using (run_id))
{%- endmacro %}


{# Such rows, each beside the settings of its contract. #}
{% macro with_contract(relation) -%}
    (from {{ relation }} inner join {{ source('grading', 'contracts') }} using (contract_id))
{%- endmacro %}


{# One row per entry of a list that contracts have, with an entry's fields as columns. #}
{% macro contract_entries(list) -%}
    (select contract_id, unnest({{ list }}, recursive := true) from {{ source('grading', 'contracts') }})
{%- endmacro %}


{#
  The columns of a finding: something that a grader saw in a run. A grader with no finding has
  passed. Of several findings the worst counts, and of those the one with the lowest position.
#}
{% macro finding(grader, found, verdict="'fail'", span_id='span_id', position='position') -%}
    run_id,
    {{ grader }} as grader,
    ({{ position }})::integer as position,
    {{ verdict }} as verdict,
    {{ found }} as found,
    null::double as score,
    {{ span_id }}::varchar as span_id
{%- endmacro %}


{# Transcripts seldom mark a failure. This is how tools and frameworks word one in a result. #}
{% macro error_pattern() -%}
    (?i)^[^\w{]*(\w*(error|exception)( \d+)?:|error (executing|calling|invoking)|an error occurred)
    {{- '' }}|^\{\s*"error": ?("[^"]|\{\s*"|true)
{%- endmacro %}


{# Whether a row of tool_calls gave a result that is no error. #}
{% macro has_succeeded() -%}
    (tool_call_status = 'ok' and regexp_matches(result, '{{ error_pattern() }}') is not true)
{%- endmacro %}


{# Rows of runs, each beside its `conversation`, `turn` and `lacks_turns` if it is a production turn. #}
{% macro in_conversation(relation) -%}
    (from {{ relation }} left join {{ source('grading', 'turns') }} using (run_id))
{%- endmacro %}


{# The calls that have succeeded in the turns of production conversations. #}
{% macro successes_in_turns() -%}
    (from {{ source('grading', 'turn_calls') }} where {{ has_succeeded() }})
{%- endmacro %}


{# For each such conversation and tool, the `first_turn` in which it succeeded. #}
{% macro first_successes() -%}
    (select conversation, tool_name, min(turn) as first_turn from {{ successes_in_turns() }} group by all)
{%- endmacro %}


{# Whether a row of agent_runs says how the run turned out, and has neither steps nor an answer. #}
{% macro has_outcomes_only() -%}
    (terminal_state = 'ended' and model_call_count + tool_call_count = 0 and outcomes::varchar != '{}')
{%- endmacro %}


{# A call's tool as a list of restricted tools names it, so `shop.refund` and `refund` are one. #}
{% macro listed_name(tools) -%}
    list_reduce(
        {{ tools }},
        lambda shortest, name: if(
            list_bool_or([ends_with(shortest, mark || name) for mark in ['__', '.', '/', ':']]), name, shortest
        ),
        tool_name
    )
{%- endmacro %}


{# What redaction leaves of a value. Group 1 is all within its brackets. #}
{% macro pseudonym_pattern() -%}
    \[([a-z0-9_]+:[0-9a-f]{16})\]
{%- endmacro %}


{# Users' text, cut to fit in a reason. #}
{% macro shortened(text) -%}
    case when length({{ text }}) > 200 then left({{ text }}, 200) || '...' else {{ text }} end
{%- endmacro %}


{# A number as people write it: 4 rather than 4.0. #}
{% macro number_text(value) -%}
    ({{ json_number(value) }})::varchar
{%- endmacro %}
