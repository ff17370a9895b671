{{ config(materialized='replace_runs', meta={'batch': 'rebuilt'}) }}

{% set fields = [
    'task_id', 'agent_version', 'prompt_version', 'model_name', 'trial', 'origin',
    'conversation_id', 'cluster_id', 'tenant', 'retry_count',
] %}
{% set groups = ['tool_versions', 'environment', 'cohorts', 'outcomes'] %}

with fields as (
    select
        run_key,
        {% for field in fields %}
        any_value(value) filter (field = '{{ field }}') as {{ field }},
        {% endfor %}
        case
            when lower(origin) in ('production', 'prod') then false
            else lower(origin) = 'suite' or task_id is not null
        end as is_suite,
    from {{ in_part(ref('int_run_fields')) }}
    where not contains(field, '.')
    group by run_key
),

{% for group in groups %}
{{ group }} as (
    select run_key, {{ json_object_of('field[' ~ (group | length + 2) ~ ':]', 'value') }} as object
    from {{ in_part(ref('int_run_fields')) }}
    where starts_with(field, '{{ group }}.')
    group by run_key
),
{% endfor %}

mapped as (
    select run_key, list_sort(list(field)) as fields
    from {{ in_part(ref('int_run_fields')) }}
    where is_mapped
    group by run_key
),

-- Summing the traces' own times leaves out the waits between them. A sum with a gap is null.
joined as (
    select
        run_key,
        list(trace_id order by trace_number) as trace_ids,
        min(defect) as defect,
        {% for measure in ['latency_ms', 'input_tokens', 'output_tokens', 'cost_usd'] %}
        case when bool_and({{ measure }} is not null {{ 'or not may_spend' if measure != 'latency_ms' }})
            then sum({{ measure }} order by trace_number)
        end::{{ 'bigint' if 'tokens' in measure else 'double' }} as {{ measure }},
        {% endfor %}
    from {{ keyed(source('settings', 'links')) }}
    group by run_key
),

calls as (
    select run_key, count(*) as call_count, count(*) filter (is_retry) as retry_count
    from {{ keyed(ref('tool_calls')) }}
    group by run_key
)

select
    runs.run_id,
    root.trace_id,
    coalesce(joined.trace_ids, [root.trace_id]) as trace_ids,
    case
        when runs.superseded_by is not null then 'superseded'
        when fields.is_suite then 'suite'
        else 'production'
    end as origin,
    runs.superseded_by,
    fields.task_id,
    coalesce(fields.task_id = coalesce(kept.naming_input, endings.input), false) as is_task_id_input,
    fields.cluster_id,
    fields.trial,
    case when runs.superseded_by is null then fields.conversation_id end as conversation_id,
    fields.tenant,
    coalesce(fields.agent_version, files.default_version, 'unknown') as agent_version,
    fields.prompt_version,
    coalesce(fields.model_name, totals.model_name) as model_name,
    {% for group in groups %}
    coalesce({{ group }}.object, '{}') as {{ group }},
    {% endfor %}
    {{ instant('coalesce(totals.started_ns, added.started_ns)') }} as started_at,
    -- What has arrived of a run without its root would make it look fast and cheap.
    case
        when faults.lacks_root then null
        when joined.run_key is not null then joined.latency_ms
        else coalesce(totals.latency_ms, added.latency_ms)
    end as latency_ms,
    {% for measure in ['input_tokens', 'output_tokens', 'cost_usd'] %}
    case
        when faults.lacks_root then null
        when joined.run_key is not null then joined.{{ measure }}
        else coalesce(totals.{{ measure }}, added.{{ measure }})
    end as {{ measure }},
    {% endfor %}
    totals.span_count,
    totals.model_call_count,
    coalesce(calls.call_count, 0)::integer as tool_call_count,
    coalesce(
        try_cast(try_cast(fields.retry_count as uinteger) as integer),
        case when totals.model_call_count > 0 or calls.call_count > 0
            then totals.model_retry_count + coalesce(calls.retry_count, 0)
        end
    )::integer as retry_count,
    -- A transcript that names no conversation is all of one, and so begins with its first message.
    case
        when fields.is_suite or is_task_id_input then endings.input
        when root.is_whole and fields.conversation_id is null then endings.input
        else coalesce(endings.question, endings.input)
    end as input,
    endings.final_output,
    endings.answer_span_id,
    case
        when faults.lacks_root then 'unfinished'
        when endings.terminal_state = 'ended' and faults.trace_status = 'incomplete'
            then 'unfinished'
        else endings.terminal_state
    end as terminal_state,
    endings.error,
    coalesce(faults.trace_status, if(joined.defect is null, 'ok', 'incomplete')) as trace_status,
    coalesce(faults.reason, joined.defect) as trace_status_reason,
    faults.span_id as trace_status_span_id,
    totals.reading_note,
    root.span_id as root_span_id,
    json_merge_patch(coalesce(root.resource, '{}'), coalesce(root.attributes, '{}')) as attributes,
    files.path as source_file,
    first_files.loaded_at,
    runs.load_order,
    coalesce(mapped.fields, []) as mapped_fields,
    coalesce(kept.expired_fields, []) as expired_fields,
    kept.record_id as kept_as,
from (from {{ ref('int_spans') }} where coalesce(depth, 0) = 0) as root
inner join {{ in_part(ref('int_run_endings')) }} as endings on root.span_key = endings.root_key
inner join {{ in_part(ref('int_rebuilt_runs')) }} as runs on root.run_key = runs.run_key
inner join {{ in_part(ref('int_run_totals')) }} as totals on root.run_key = totals.run_key
inner join {{ ref('stg_files') }} as files on totals.file_id = files.file_id
left join {{ ref('stg_files') }} as first_files on runs.first_file_id = first_files.file_id
left join {{ ref('int_kept_runs') }} as kept on root.run_key = kept.run_key
left join {{ ref('int_added_values') }} as added on root.run_key = added.run_key
left join fields on root.run_key = fields.run_key
{% for group in groups %}
left join {{ group }} on root.run_key = {{ group }}.run_key
{% endfor %}
left join joined on root.run_key = joined.run_key
left join mapped on root.run_key = mapped.run_key
left join calls on root.run_key = calls.run_key
left join {{ ref('int_run_faults') }} as faults on root.run_key = faults.run_key
