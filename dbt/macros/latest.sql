{# Of several versions of a record the later counts: by its own time, else by when it was loaded. #}
{% macro is_latest(key, own_time) -%}
    row_number() over (
        partition by {{ key }}
        order by coalesce({{ own_time }}, loaded_at) desc, file_id desc, record_number desc
    ) = 1
{%- endmacro %}


{#
  Up to format 7, a step's score was stored as one of the whole run. Such a row gives way once its
  file is read again. `same` are the columns in which the two readings agree.
#}
{% macro without_restated(relation, same) -%}
    (
        from {{ relation }}
        qualify step_id is not null or (
            file_id < max(file_id) filter (step_id is not null) over (partition by {{ same }})
        ) is not true
    )
{%- endmacro %}


{#
  One row for each `key`, from the latest scores that a tool gave a run and its steps. Its `score` is
  their mean, `step_scores` lists them, and all else is that of the lowest.
#}
{% macro across_steps(relation, key, own_time) -%}
    (
        with current_scores as (
            from {{ without_restated(relation, key ~ ', span_id') }}
            qualify {{ is_latest(key ~ ', step_id', own_time) }}
        ),

        stepped as (
            select
                {{ key }},
                list_avg(list_sort(list(score))) as mean_score,
                list({'span_id': step_id, 'score': score} order by step_id) as step_scores,
            from current_scores
            semi join (from current_scores where step_id is not null) using ({{ key }})
            group by all
        )

        select * exclude (step_id, mean_score) replace (coalesce(mean_score, score) as score)
        from current_scores
        left join stepped using ({{ key }})
        qualify row_number() over (partition by {{ key }} order by current_scores.score, step_id) = 1
    )
{%- endmacro %}
