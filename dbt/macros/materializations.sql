{#
  A published table. All that it holds about the batch's runs is deleted first, so a row that no
  longer applies goes too, and doing the same batch twice does no harm.
#}
{% materialization replace_runs, default %}
    {% set target_relation = this.incorporate(type='table') %}
    {% set is_new = load_cached_relation(this) is none %}
    {% set batch = model.config.meta.batch %}

    {% call statement('main') %}
        {# A model whose texts all repeat says so, which spares DuckDB a trial of each method. #}
        set force_compression = '{{ model.config.meta.compression or 'auto' }}';
        {% if not is_new %}
        delete from {{ this }} where run_id in (select run_id from {{ batch_runs(batch) }});
        {% endif %}
        {{ write_parts(sql, model.config.meta.parts or batch, is_new) }}
    {% endcall %}

    {% if is_new %}
        {% do persist_docs(target_relation, model) %}
    {% endif %}
    {% do adapter.commit() %}
    {% do adapter.execute('reset force_compression') %}
    {{ return({'relations': [target_relation]}) }}
{% endmaterialization %}


{#
  A small published table, made anew by one statement. It is for the models of every build: dbt's own
  `table` also sees to hooks, grants, indexes and backups, which takes longer than their SQL.
#}
{% materialization replace_all, default %}
    {% set target_relation = this.incorporate(type='table') %}
    {% call statement('main') %}
        create or replace table {{ this }} as {{ sql }}
    {% endcall %}
    {% do persist_docs(target_relation, model) %}
    {% do adapter.commit() %}
    {{ return({'relations': [target_relation]}) }}
{% endmaterialization %}


{# A view for this build alone, which is as quickly made. #}
{% materialization scratch_view, default %}
    {% call statement('main') %}
        create or replace view {{ this }} as {{ sql }}
    {% endcall %}
    {% do adapter.commit() %}
    {{ return({'relations': [this.incorporate(type='view')]}) }}
{% endmaterialization %}


{# A table for this build alone. If it has a batch, each row is marked with its part. #}
{% materialization scratch, default %}
    {% set batch = model.config.meta.batch %}
    {% set marked = "select *, getvariable('batch_part')::integer as batch_part from (" ~ sql ~ "\n)" %}

    {% call statement('main') %}
        {# Only bit packing and dictionaries repay their time in a table that is read a few times. #}
        set disabled_compression_methods = 'fsst,rle,alp,alprd,zstd,roaring';
        {{ write_parts(marked if batch else sql, batch, true) }}
    {% endcall %}

    {% do adapter.commit() %}
    {% do adapter.execute('reset disabled_compression_methods') %}
    {{ return({'relations': [this.incorporate(type='table')]}) }}
{% endmaterialization %}


{#
  Joins run as they are written, and the right side is the one held in memory. DuckDB cannot tell
  how few rows a part or a rare case has, so it would take long to plan them and then choose worse.
#}
{% macro write_parts(query, batch, is_new) %}
    {% set last_part = 'select coalesce(max(batch_part), 0)::integer from ' ~ batch_runs(batch) %}
    set disabled_optimizers = 'join_order,build_side_probe_side,common_subplan,statistics_propagation';
    {% for part in range(run_query(last_part)[0][0] | int + 1 if batch else 1) %}
    set variable batch_part = {{ part }};
    {% if is_new and loop.first %}
    create or replace table {{ this }} as
    {% else %}
    insert into {{ this }}
    {% endif %}
    {{ query }}
    ;
    {% endfor %}
    reset disabled_optimizers;
{% endmacro %}
