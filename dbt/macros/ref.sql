{#
  After the models under runs/, `ref` to a step table gives its view in `scratch.steps`. The table
  may hold recent runs only, and the view has the others too: see pipeline/step_store.py.
#}
{% macro ref() %}
    {% set relation = builtins.ref(*varargs, **kwargs) %}
    {% set step_tables = ['trace_spans', 'trace_events', 'tool_calls', 'conversation_messages'] %}
    {% if execute and varargs[-1] in step_tables and model.fqn[1] != 'runs' and not relation.is_cte %}
        {% do return(relation.replace_path(database='scratch', schema='steps')) %}
    {% endif %}
    {% do return(relation) %}
{% endmacro %}
