{{ config(materialized='ephemeral') }}

{% set invalid = '(?i)invalid|validat|malformed|schema|bad request' %}
{% set transient =
    '(?i)time[d ]*[-_]?out|deadline|rate[ _-]?limit|too ?many ?requests|throttl|overloaded|quota'
    ~ '|unavailable|temporar|try again later|internal ?server ?error|bad gateway|econn|to connect'
    ~ '|connect(ion)?[ _]?(was )?(reset|refused|closed|aborted|error|lost|fail)'
    ~ '|\\b(408|429|50[234]|529)\\b|(^|http|status|code|error)\\W{0,4}500\\b'
%}
{% set likely_invalid =
    '(?i)required|missing|must be|unexpected|unknown (arg|param|field)|(type|value)error|\\b4(00|22)\\b'
%}
{# Wider than error_pattern, since the rest of the text must also say what kind of failure it is. #}
{% set opens_as_failure =
    '(?i)^[^\\w{]*(\\w*error|\\w*exception|failed|invalid|time[d ]*out|(request )?timed out|rate.?limit|429)\\b'
    ~ '|^\\{.*("error": ?["{]|"status": ?"error")|' ~ error_pattern()
%}

with refused_arguments as (
    select distinct run_id, call_id, true as was_refused
    from {{ graded(ref('trace_spans')) }}
    where kind = 'argument_validated' and status != 'ok'
),

calls as (
    select
        run_id,
        position,
        span_id,
        tool_name,
        arguments::varchar as arguments,
        hash(tool_name, arguments) as call_key,
        hash(result, error) as result_key,
        result is not null as has_result,
        request_span_id,
        was_refused,
        case
            when tool_call_status in ('error', 'blocked')
                or regexp_matches(left(result, 300), '{{ opens_as_failure }}')
                then concat_ws(' ', error, left(result, 300))
        end as failure,
    from {{ ref('int_part_calls') }}
    left join refused_arguments using (run_id, call_id)
),

classified as (
    select
        * exclude (was_refused, failure),
        case
            when failure is null then null
            when was_refused or regexp_matches(failure, '{{ invalid }}') then 'invalid'
            when regexp_matches(failure, '{{ transient }}') then 'transient'
            when regexp_matches(failure, '{{ likely_invalid }}') then 'invalid'
        end as failure_kind,
    from calls
),

-- An unchanged retry is the next equal call after a failure, in a later model turn.
retries as (
    select failed.run_id, min(later.position) as position, failed.failure_kind as retry_after
    from classified as later
    inner join (from classified where failure_kind is not null) as failed
        on
            failed.run_id = later.run_id
            and failed.call_key = later.call_key
            and failed.position < later.position
            and coalesce(failed.request_span_id != later.request_span_id, true)
    group by failed.run_id, failed.position, failed.failure_kind
)

select classified.* exclude (request_span_id), retries.retry_after
from classified
left join (select run_id, position, min(retry_after) as retry_after from retries group by all) as retries
    using (run_id, position)
