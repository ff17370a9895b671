"""Reads the paths of suite runs as arrays, some whole tasks at a time.

The kinds and the order are those of `core.runs.steps`, in SQL because a night compares every run.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from evalhouse.analyse.diffs.noise import without_noise
from evalhouse.analyse.diffs.suite import Suite
from evalhouse.analyse.diffs.trials import Trials
from evalhouse.core.runs.steps import ACTION_KINDS
from evalhouse.core.storage.connections import Connection

BYTES_AT_ONCE = 64 * 2**20
ROWS_AT_ONCE = 16_384

_STEPS = f"""
with other_spans as materialized (
    select
        run,
        run_id,
        position,
        if(retrieved_doc_ids is null, kind, 'retrieval') as kind,
        name,
        retrieved_doc_ids,
        guardrail_action,
        status,
        span_id,
        if(kind = 'tool', span_id, parent_span_id) as owner_span_id,
    from trace_spans
    inner join suite_runs using (run_id)
    where
        kind in {ACTION_KINDS}
        or (kind = 'model' and status = 'error')
        or retrieved_doc_ids is not null
),

-- The user's replies. The first message is the task, and one that follows a call is a sub-agent's.
replies as materialized (
    select run, run_id, position, span_id, span_position, content, later_requests
    from (
        select
            *,
            lag(role = 'assistant' and tool_calls is null) over messages as is_reply,
            coalesce(sum(json_array_length(tool_calls)) over (
                messages rows between 1 following and unbounded following
            ), 0) as later_requests,
        from conversation_messages
        inner join (select run, run_id from suite_runs) using (run_id)
        semi join (
            select run_id from conversation_messages where role = 'user'
            group by run_id having count(*) > 1
        ) using (run_id)
        window messages as (partition by run order by position)
    )
    where role = 'user' and is_reply
),

-- Calls need a place only among other spans. Those that run at once start in any order, so they
-- keep the order of their requests.
call_places as materialized (
    select
        run,
        position,
        span_id,
        min(span_position) over (partition by run order by position desc) as place,
        row_number() over (partition by run order by position desc) as from_end,
    from tool_calls
    inner join (select run_id, run from other_spans union select run_id, run from replies)
        using (run_id)
),

steps as (
    select
        run,
        place,
        position as call_position,
        0 as span_position,
        'tool' as kind,
        tool_name as name,
        if(has_arguments, {without_noise("arguments::varchar", "input")}, null) as detail,
        tool_call_status as status,
        tool_calls.span_id,
    from tool_calls
    inner join suite_runs using (run_id)
    left join call_places using (run, position)

    union all by name

    select
        spans.run,
        coalesce(calls.place, spans.position) as place,
        calls.position as call_position,
        spans.position as span_position,
        spans.kind,
        if(spans.kind in ('retrieval', 'model'), '', coalesce(spans.name, '')) as name,
        coalesce(to_json(list_sort(list_distinct(retrieved_doc_ids)))::varchar, guardrail_action)
            as detail,
        spans.status,
        spans.span_id,
    from other_spans as spans
    left join call_places as calls on spans.run = calls.run and spans.owner_span_id = calls.span_id
    qualify row_number() over (partition by spans.run, spans.position order by calls.position) = 1

    union all by name

    -- A transcript has all its messages on its first span, so there the requests give the order.
    select
        replies.run,
        if(replies.span_position > 1, replies.span_position, calls.place) as place,
        if(replies.span_position > 1, 0, coalesce(calls.position - 0.5, 1e9)) as call_position,
        replies.position as span_position,
        'user' as kind,
        '' as name,
        content as detail,
        'ok' as status,
        replies.span_id,
    from replies
    left join call_places as calls on replies.run = calls.run and later_requests = from_end

    union all by name

    -- Some frameworks show an approval only by a call that pauses and then runs, or is refused.
    select run, place, position - 0.25 as call_position, 0 as span_position, 'approval' as kind,
        tool_name as name, if(approval = 'granted', 'ok', 'blocked') as status, tool_calls.span_id,
    from (from tool_calls where approval is not null) as tool_calls
    inner join suite_runs using (run_id)
    anti join (from other_spans where kind = 'approval') using (run)
    left join call_places using (run, position)

    union all by name

    -- Some runs only count their retries.
    select run, 1 as span_position, 'retries' as kind, '' as name, retry_count::varchar as detail,
        'ok' as status, last_span_id as span_id,
    from suite_runs
    anti join (from tool_calls where tool_call_status = 'error') using (run_id)
    anti join (from other_spans where status = 'error') using (run)
    where retry_count > 0

    union all by name

    select run, 2 as span_position, 'end' as kind, terminal_state as name,
        nullif(trace_status, 'ok') as detail, 'ok' as status, last_span_id as span_id,
    from suite_runs
)

select run, kind, name, detail, status, span_id
from steps
order by run, place nulls last, call_position nulls last, span_position
"""


def read_trials(db: Connection, suite: Suite) -> Iterator[Trials]:
    """Yield the suite's runs with their paths, in parts that each hold whole tasks.

    Call it inside `suite_of`. The connection is busy until the last part has been read.
    """
    held: list[pa.RecordBatch] = []
    size = 0
    for batch in db.sql(_STEPS).to_arrow_reader(ROWS_AT_ONCE):
        held.append(batch)
        size += batch.nbytes
        if size >= BYTES_AT_ONCE:
            steps = pa.Table.from_batches(held)
            tasks = suite.tasks[steps["run"].to_numpy()]
            if whole := int(np.searchsorted(tasks, tasks[-1])):
                yield _trials(suite, steps[:whole])
            held, size = steps[whole:].to_batches(), 0
    if held:
        yield _trials(suite, pa.Table.from_batches(held))


def _trials(suite: Suite, steps: pa.Table) -> Trials:
    first, last = (steps["run"][each].as_py() for each in (0, -1))
    return Trials(suite[first : last + 1], steps)
