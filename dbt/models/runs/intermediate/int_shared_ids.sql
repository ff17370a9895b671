{% set identity = ['agent_version', 'task_id', 'trial'] %}

with roots as not materialized (
    select * from {{ ref('int_span_deliveries') }} where is_root
),

-- Nearly every trace has one root, delivered once.
contested_roots as (
    select *, span_row as root_row, source as root_source
    from roots
    semi join (from roots select trace_id group by all having count(*) > 1) using (trace_id)
),

offers as {{ field_offers('contested_roots', 'root_row, root_source') }},

claims as (
    select
        roots.trace_id,
        roots.delivery_file_id,
        roots.source,
        case when roots.is_whole then [roots.file_id, roots.record_number] end as whole_record,
        {% for field in identity %}
        arg_min(value, (priority, distance, value)) filter (field = '{{ field }}') as {{ field }},
        {% endfor %}
    from contested_roots as roots
    left join offers on roots.span_row = offers.root_row and roots.source = offers.root_source
    group by roots.trace_id, delivery_file_id, source, is_whole, file_id, record_number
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
