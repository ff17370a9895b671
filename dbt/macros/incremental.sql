{#
  A build derives a batch of runs, one part at a time, so that memory does not grow with the batch.
  A model's `meta.batch` names its batch, and its SQL selects the rows of the part that is due.
#}
{% macro batch_runs(batch) -%}
    {%- if batch == 'rebuilt' -%}
        scratch.main.int_rebuilt_runs
    {%- elif batch == 'graded' -%}
        scratch.grading.run_contracts
    {%- elif batch == 'changed' -%}
        (
            select run_id, runs.rowid // runs_per_part as batch_part
            from scratch.main.int_changed_runs as runs
            cross join scratch.settings.build
        )
    {%- endif -%}
{%- endmacro %}


{# The rows of a scratch table that belong to the part. #}
{% macro in_part(relation) -%}
    (select * exclude (batch_part) from {{ relation }} where batch_part = getvariable('batch_part'))
{%- endmacro %}


{# The rows of a model that belong to the part's runs with new spans, each with its `run_key`. #}
{% macro keyed(relation) -%}
    (from {{ relation }} inner join {{ in_part(ref('int_rebuilt_runs')) }} using (run_id))
{%- endmacro %}


{# The rows of a model that belong to the part's runs with any new input. #}
{% macro changed(relation) -%}
    {%- do ref('int_changed_runs') -%}
    (from {{ relation }} semi join {{ in_part(batch_runs('changed')) }} using (run_id))
{%- endmacro %}
