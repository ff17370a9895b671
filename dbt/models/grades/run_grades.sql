{{ config(
    materialized='replace_runs',
    meta={'batch': 'changed', 'parts': 'graded', 'compression': 'dictionary'},
) }}

{% set topics = ['answer', 'path', 'permission', 'argument', 'effect', 'loop'] %}

with findings as (
    select * exclude (contract_id) from {{ graded(source('grading', 'findings')) }}

    {% for topic in topics %}
    union all

    from {{ ref('int_' ~ topic ~ '_findings') }}
    {% endfor %}
),

worst_findings as (
    select run_id, grader, worst.verdict, worst.found, worst.score, worst.span_id, failure_count
    from (
        select
            run_id,
            grader,
            min(struct_pack(
                -- Python gives the position -1 to a finding that overrules the others.
                rank := if(position < 0, 0, list_position(['fail', 'error', 'abstain'], verdict)),
                position, found, span_id, verdict, score
            )) as worst,
            if(min(position) < 0, 1, count_if(verdict = 'fail'))::integer as failure_count,
        from findings
        group by run_id, grader
    )

    -- These give a run one finding per grader, so there is nothing to rank.
    {% for topic in ['budget', 'judge'] %}
    union all

    select * exclude (position), 1 from {{ ref('int_' ~ topic ~ '_findings') }}
    {% endfor %}
),

runs as (
    select
        run_id,
        contract_id,
        model_call_count + tool_call_count > 0 as has_steps,
        {{ has_outcomes_only() }} as has_outcomes_only,
        unseen_reason,
        trace_status != 'ok' as is_broken,
        trace_status_reason,
        trace_status_span_id,
        coalesce(answer_span_id, root_span_id) as last_span_id,
    from {{ ref('int_part_runs') }}
    left join {{ ref('int_unseen_calls') }} using (run_id)
),

assigned as (
    select * exclude (verdict), coalesce(verdict, 'pass') as found_verdict
    from runs
    inner join {{ contract_entries('graders') }} using (contract_id)
    left join worst_findings using (run_id, grader)
    left join {{ source('grading', 'blind_verdicts') }} using (grader)
),

decided as (
    select
        *,
        -- A broken trace is graded only on a violation that is plainly in it.
        is_broken and not (is_plain and found_verdict = 'fail') as is_set_aside,
        case when unseen_reason is null then false else list_contains(blind_verdicts, found_verdict) end as is_blind,
        case
            when is_blind then 'abstain'
            when not is_set_aside then found_verdict
            when grader = 'trace_shape' then 'fail'
            else 'abstain'
        end as verdict,
    from assigned
    -- Loops and secrets are looked for without being asked, but only where there is something to look at.
    where
        (has_steps or grader not in ('repeated_calls', 'alternation', 'unchanged_retry'))
        and not (has_outcomes_only and grader = 'secrets')
)

select
    run_id,
    grader,
    dimension,
    coalesce(kept.verdict, decided.verdict) as verdict,
    case
        when kept is not null then kept.score
        when decided.verdict in ('pass', 'fail') then coalesce(score, (decided.verdict = 'pass')::double)
    end as score,
    case
        when kept is not null then kept.reason
        when is_set_aside then concat_ws(' ', expects, 'The trace is broken:', trace_status_reason)
        when is_blind then concat_ws(' ', expects, unseen_reason)
        when found is null then coalesce(expects, 'The grader gave no reason.')
        else concat_ws(' ', expects, found, case when failure_count > 1 then failure_count || ' in all.' end)
    end as reason,
    case
        when kept is not null then kept.evidence_span_id
        when is_set_aside then trace_status_span_id
        when decided.verdict = 'fail' then coalesce(span_id, last_span_id)
        else span_id
    end as evidence_span_id,
    case
        when kept is not null then kept.violation_count
        when decided.verdict = 'fail' then greatest(failure_count, 1)
        when decided.verdict = 'pass' then 0
    end::integer as violation_count,
    version as grader_version,
from decided
left join {{ source('grading', 'expired_grades') }} using (run_id, grader)
