-- Where time and money go: by model, tool and other step.
--
-- A step's own time is its latency less its children's, and at least 0, so that nested steps are
-- not counted twice. Steps that ran side by side each count in full. Cost stands on model calls
-- only. Totals cover the timed and the costed steps, and shares are of the row's origin and version.
-- Broken traces are left out.
-- With `warehouse.step_days`, only those days count.
--
-- $agent_version text: Only this version's runs.
-- $since time: Only runs that started at or after this time.
with spans as (
    select
        origin, agent_version, run_id, span_id, parent_span_id, call_id, kind, name,
        spans.model_name, spans.started_at, spans.latency_ms, spans.cost_usd,
    from trace_spans as spans
    inner join eval_records as runs using (run_id)
    where
        trace_status = 'ok'
        and ($agent_version is null or agent_version = $agent_version)
        and ($since is null or runs.started_at >= $since)
),

-- A call's approval and effect may stand beside its span in the tree, yet within it in time.
phases as (
    select phase.run_id, phase.span_id, max(call.span_id) as call_span_id
    from spans as phase
    inner join spans as call using (run_id, call_id)
    where
        call.kind = 'tool'
        and phase.kind in ('argument_validated', 'approval', 'effect_claimed', 'effect_completed')
        and epoch_us(phase.started_at) - epoch_us(call.started_at)
            between 0 and 1000 * (call.latency_ms - phase.latency_ms)
    group by all
),

children as (
    select run_id, coalesce(call_span_id, parent_span_id) as span_id, sum(latency_ms) as children_ms
    from spans
    left join phases using (run_id, span_id)
    group by run_id, coalesce(call_span_id, parent_span_id)
),

steps as (
    select
        origin,
        agent_version,
        kind,
        coalesce(if(kind = 'model', model_name, null), name, kind) as step,
        count(*) as steps,
        count(latency_ms) as timed,
        sum(greatest(latency_ms - coalesce(children_ms, 0), 0)) filter (latency_ms is not null)
            as own_ms,
        quantile_cont(latency_ms, 0.5) as p50_ms,
        quantile_cont(latency_ms, 0.95) as p95_ms,
        count(cost_usd) as costed,
        sum(cost_usd) as cost_usd,
    from spans
    left join children using (run_id, span_id)
    group by all
)

select
    * exclude (costed, cost_usd),
    own_ms / nullif(sum(own_ms) over version, 0) as time_share,
    costed,
    cost_usd,
    cost_usd / nullif(sum(cost_usd) over version, 0) as cost_share,
from steps
window version as (partition by origin, agent_version)
order by origin, agent_version, own_ms desc nulls last, kind, step
