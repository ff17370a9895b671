-- Negative feedback against the length of a run's retrieval chain.
--
-- A retrieval is a retrieval span, or without one, a call of a tool that returned documents or is
-- among `spans.retrievers`. The rate is of the runs whose feedback was measured. Broken traces and
-- runs whose steps are not published are left out, since their length is not known. Hard questions
-- cause both long chains and complaints, so this shows no cause.
--
-- $origin production|suite = production: Which runs.
-- $longest integer = 5: Longer chains are counted with this length.
-- $agent_version text: Only this version's runs.
-- $since time: Only runs that started at or after this time.
with retrieval_spans as (
    select run_id, parent_span_id from trace_spans where kind = 'retrieval'
),

retrievals as (
    select run_id from retrieval_spans

    union all

    select run_id from trace_events where event_type = 'retrieval' and call_position is not null

    union all

    select run_id
    from trace_spans as tools
    anti join retrieval_spans as inside
        on tools.run_id = inside.run_id and tools.span_id = inside.parent_span_id
    where kind = 'tool' and retrieved_doc_ids is not null
),

chains as (
    select run_id, count(*) as length from retrievals group by run_id
)

select
    least(coalesce(length, 0), $longest) as retrievals,
    count(*) as runs,
    count(has_negative_feedback) as measured,
    count(*) filter (has_negative_feedback) as negative_runs,
    negative_runs / nullif(measured, 0) as negative_rate,
    count(feedback_rating) as rated,
    avg(feedback_rating) as mean_rating,
from eval_records
left join chains using (run_id)
where
    origin = $origin
    and trace_status = 'ok'
    and run_id in (select run_id from trace_spans)
    and ($agent_version is null or agent_version = $agent_version)
    and ($since is null or started_at >= $since)
group by all
order by retrievals
