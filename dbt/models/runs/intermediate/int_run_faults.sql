{{ config(materialized='ephemeral') }}

{% set skew = clock_skew_ns() %}

-- Only these spans can show a fault.
with steps as (
    select
        run_key,
        trace_number,
        span_id,
        position,
        parent_span_id,
        depth,
        kind,
        status,
        is_whole,
        has_shared_id,
        started_ns::hugeint as started_ns,
        ended_ns::hugeint as ended_ns,
        defect,
        name = 'spans that did not arrive' as is_stand_in,  -- from readers/runs/received.py
        kind in ('agent', 'other') and coalesce(answer, output) is not null as has_output,
    from {{ ref('int_spans') }}
    where coalesce(depth, 0) = 0 or defect is not null or ended_ns < started_ns or status = 'open'
),

-- The spans with nothing above them: the root, and those whose parent is not here.
top_spans as (
    select
        *,
        kind in ('agent', 'other') as can_stand_above,
        kind not in ('agent', 'other') and parent_span_id is not null as is_orphan_step,
    from steps
    where depth = 0
),

-- Under true roots alone, nothing is loose.
tops as (
    select
        run_key,
        arg_min(span_id, (parent_span_id is null, position)) as span_id,
        arg_min(parent_span_id, position) as missing_parent_id,
        bool_or(has_shared_id and not is_whole) as is_mixed,
        -- Some exporters filter out plumbing, so steps may be orphans within a span that has ended.
        bool_or(is_orphan_step) and (
            min(started_ns - {{ skew }}) filter (can_stand_above)
                <= min(started_ns) filter (is_orphan_step)
            and max(ended_ns + {{ skew }}) filter (can_stand_above)
                >= max(ended_ns) filter (is_orphan_step)
        ) is not true as has_loose_steps,
        -- An agent, or a single other span, may well have its parent in another service.
        count(*) > 1
        and count(parent_span_id) > 0
        and not (bool_or(has_output) and count(parent_span_id) filter (can_stand_above) = 1)
        and count(ended_ns) filter (kind = 'agent' or parent_span_id is null) = 0
            as has_loose_branches,
    from top_spans
    semi join (from top_spans where parent_span_id is not null or has_shared_id) using (run_key)
    group by run_key, trace_number
),

endings as not materialized (
    select * from {{ in_part(ref('int_run_endings')) }}
),

stopped_runs as (
    select run_key from endings where terminal_state in ('error', 'blocked')
),

-- A results row that stands alone records no steps, so it has lost none.
results_rows as (
    select run_key
    from {{ in_part(ref('int_run_fields')) }}
    semi join (from {{ in_part(ref('int_run_totals')) }} where span_count = 1) using (run_key)
    semi join (from top_spans where is_whole) using (run_key)
    where starts_with(field, 'outcomes.')
),

faults as (
    select run_key, span_id, 1 as rank, 'malformed' as trace_status, defect as reason
    from steps
    where defect is not null

    union all

    select
        run_key, span_id, 2, 'malformed',
        'The span is its own ancestor, or hangs under one that is.'
    from steps
    where depth is null

    union all

    select run_key, span_id, 3, 'malformed', 'The span ends before it starts.'
    from steps
    where ended_ns + {{ skew }} <= started_ns

    union all

    select
        run_key, span_id, 4, 'malformed',
        'Another run has this trace id, so their spans may be mixed.'
    from tops
    where is_mixed

    union all

    select
        run_key, span_id, 5, 'incomplete',
        format('The span {} has not arrived.', missing_parent_id)
    from tops
    where has_loose_steps or has_loose_branches

    union all

    select run_key, span_id, 6, 'incomplete', format('The call of {} has no result.', tool_name)
    from {{ keyed(ref('tool_calls')) }}
    anti join stopped_runs using (run_key)
    where tool_call_status = 'unanswered'

    union all

    select
        run_key, span_id, 7, 'incomplete',
        case
            when is_stand_in then 'Some of the spans of the agent were lost, or came too late.'
            when kind = 'agent' and depth > 0
                then 'The steps of a sub-agent stop, or have not arrived.'
            else 'The run stops with no answer, error or other ending.'
        end
    from steps
    anti join stopped_runs using (run_key)
    anti join results_rows using (run_key)
    where status = 'open'

    union all

    select run_key, span_id, 8, 'incomplete', 'Only the start of the trace has arrived.'
    from top_spans
    semi join (from endings where terminal_state = 'ended') using (run_key)
    semi join (from {{ in_part(ref('int_run_totals')) }} where span_count = 1) using (run_key)
    where can_stand_above and not is_whole and ended_ns is null
)

select run_key, trace_status, reason, span_id, rank = 5 as lacks_root
from faults
qualify row_number() over (partition by run_key order by rank, span_id, reason) = 1
