{#
  A build derives a batch of runs, one part at a time, so that memory does not grow with the batch.
  A model's `meta.batch` names its batch, and its SQL selects the rows of the part that is due.
#}
{% macro batch_runs(batch) -%}
    {%- if batch == 'rebuilt' -%}
        scratch.main.int_rebuilt_runs
    {%- elif batch == 'graded' -%}
        scratch.grading.run_contracts
    {%- elif batch in ('new_input', 'changed') -%}
        (
            select run_id, runs.rowid // runs_per_part as batch_part
            from scratch.main.{{ 'changed_runs' if batch == 'changed' else 'int_changed_runs' }} as runs
            cross join scratch.settings.build
        )
    {%- endif -%}
{%- endmacro %}


{# The rows of a scratch table that belong to the part. A unit test sets none, and gets the first. #}
{% macro in_part(relation) -%}
    (
        select * exclude (batch_part)
        from {{ relation }}
        where batch_part = coalesce(getvariable('batch_part'), 0)
    )
{%- endmacro %}


{# The rows of a model that belong to the part's runs with new spans, each with its `run_key`. #}
{% macro keyed(relation) -%}
    (from {{ relation }} inner join {{ in_part(ref('int_rebuilt_runs')) }} using (run_id))
{%- endmacro %}


{# Whether this is the pass that joins traces into runs: see pipeline/turns/. #}
{% macro is_joining() -%}
    exists (from {{ source('settings', 'stale_runs') }})
{%- endmacro %}


{# The rows of a model that belong to the part's runs with any new input. #}
{% macro with_new_input(relation) -%}
    {%- do ref('int_changed_runs') -%}
    (from {{ relation }} semi join {{ in_part(batch_runs('new_input')) }} using (run_id))
{%- endmacro %}


{# The same after enrich, which adds the runs whose verdicts or signals may have changed. #}
{% macro changed(relation) -%}
    {%- do source('feedback', 'changed_runs') -%}
    (from {{ relation }} semi join {{ in_part(batch_runs('changed')) }} using (run_id))
{%- endmacro %}
