{% set identity = ['agent_version', 'task_id', 'trial'] %}

with roots as not materialized (
    select * from {{ ref('int_span_deliveries') }} where is_root
),

-- Nearly every trace has one root, delivered once.
contested_roots as (
    select
        *,
        span_row as root_row,
        source as root_source,
        not is_whole and bool_or(is_whole) over (partition by trace_id) as has_results_row,
    from roots
    semi join (from roots select trace_id group by all having count(*) > 1) using (trace_id)
),

offers as {{ field_offers('contested_roots', 'root_row, root_source') }},

claims as (
    select
        roots.trace_id,
        roots.delivery_file_id,
        roots.source,
        roots.whole_record,
        {% for field in identity %}
        arg_min(value, (priority, distance, value)) filter (field = '{{ field }}') as {{ field }},
        {% endfor %}
    from contested_roots as roots
    left join offers
        on
            roots.span_row = offers.root_row
            and roots.source = offers.root_source
            -- `service.version` only stands in for a version, so it does not contradict a results row.
            and not (roots.has_results_row and offers.priority >= 300)
    group by roots.trace_id, delivery_file_id, source, whole_record
)

select distinct
    concat_ws('~', trace_id, agent_version, task_id, trial) as run_id,
    trace_id,
    delivery_file_id,
    source,
    whole_record,
from claims
qualify
    {% for field in identity %}
    min({{ field }}) over (partition by trace_id) != max({{ field }}) over (partition by trace_id)
    {{ 'or' if not loop.last }}
    {% endfor %}
