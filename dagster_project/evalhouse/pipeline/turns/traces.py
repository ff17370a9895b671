"""Keeps `internal.conversation_traces`: what each trace shows of its conversation, and its link."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import pyarrow as pa

from evalhouse.core.storage.changes import CHANGED_RUNS, CONVERSATION_TRACES, REBUILT_RUNS
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import (
    COUNT,
    FLAG,
    NUMBER,
    TEXT,
    create_internal_table,
    described,
)
from evalhouse.pipeline.turns.gaps import known_gaps_sql
from evalhouse.pipeline.turns.linking import Link, Trace, link

_HASH = pa.uint64()
_OWN = "As in `agent_runs`, were the trace a run alone."
_SHOWN = "What the trace shows of its conversation. See `Trace` in pipeline/turns/linking.py."
_LINKED = "Where the trace belongs. See `Link` in pipeline/turns/linking.py."
_SCHEMA = described(
    "One row per trace that names a conversation.",
    **dict.fromkeys(("trace_id", "conversation_id", "tenant", "task_id"), (TEXT, _OWN)),
    **dict.fromkeys(("input_tokens", "output_tokens"), (COUNT, _OWN)),
    **dict.fromkeys(("latency_ms", "cost_usd"), (NUMBER, _OWN)),
    started_at=(pa.timestamp("us", tz="UTC"), _OWN),
    **dict.fromkeys(("turn_id", "trial", "first_message", "kept_run_id"), (TEXT, _SHOWN)),
    **dict.fromkeys(("question", "last_answer", "answer"), (_HASH, _SHOWN)),
    **dict.fromkeys(("asked", "said", "opening_length"), (COUNT, _SHOWN)),
    **dict.fromkeys(("may_be_suite", "opens_with_result", "is_transcript"), (FLAG, _SHOWN)),
    **dict.fromkeys(("has_steps", "has_ending", "has_crashed"), (FLAG, _SHOWN)),
    **dict.fromkeys(("is_broken", "kept_lacks_turns"), (FLAG, _SHOWN)),
    **dict.fromkeys(("run_id", "defect"), (TEXT, _LINKED)),
    **dict.fromkeys(("trace_number", "turn"), (COUNT, _LINKED)),
    **dict.fromkeys(("is_closing", "lacks_turns"), (FLAG, _LINKED)),
    may_spend=(FLAG, "Whether it may have called a model, so that missing usage is a gap."),
    history_length=(COUNT, "How many of its first messages only repeat earlier traces."),
    history_spans=(COUNT, "How many spans of a transcript stand for those messages."),
)

# The first call's reply is listed at the same span as what it was sent, and so is all of a
# transcript. An opening therefore ends with a user message or, in a model call, a tool's result.
_ADD_TRACES = f"""
insert into {CONVERSATION_TRACES} by name
with runs as (
    from agent_runs semi join {REBUILT_RUNS} using (run_id) where conversation_id is not null
),

messages as not materialized (
    from conversation_messages semi join runs using (run_id) where role != 'system'
),

outlines as (
    select run_id, min(span_position) as span_position, count(*) filter (role = 'user') as said
    from messages
    group by run_id
),

first_calls as (
    select
        run_id,
        position,
        role,
        case when role != 'tool' then hash(content) end as text,
        coalesce(json_array_length(tool_calls), 0) as call_count,
        span_id = root_span_id as is_transcript,
    from messages
    semi join outlines using (run_id, span_position)
    inner join runs using (run_id)
),

placed as (
    select
        *,
        role = 'user' and lag(role) over (run order by position) is distinct from 'user' as is_turn,
        coalesce(max(position) filter (role = 'user') over run, 0) as question_at,
        max(position) filter (role = 'user' or (role = 'tool' and not is_transcript)) over run
            as opening_end,
    from first_calls
    window run as (partition by run_id)
    qualify position <= opening_end
),

openings as (
    select
        run_id,
        bool_or(is_transcript) as is_transcript,
        count(*) as opening_length,
        count(*) filter (is_turn) as asked,
        bool_or(position > question_at) as opens_with_result,
        any_value(text) filter (position = question_at) as question,
        arg_max(text, position) filter (role = 'assistant' and position < question_at)
            as last_answer,
        max(position) filter (role = 'assistant') as last_reply_at,
        max(position) filter (is_turn) as turn_at,
        sum(1 + call_count) filter (role = 'assistant' and is_transcript) as history_spans,
    from placed
    group by run_id
),

-- `m1` is the span of a transcript's first reply. A run with events has its steps from those.
replayed as (
    select run_id, history_spans
    from openings
    semi join (
        from trace_spans semi join (from openings where history_spans > 0) using (run_id)
        where position = 2 and span_id = 'm1'
    ) using (run_id)
)

select
    run_id as turn_id,
    runs.trace_id,
    conversation_id,
    tenant,
    task_id,
    case when origin = 'suite' then to_json([agent_version, task_id, trial]) end as trial,
    task_id is null and (attributes ->> 'origin') is null as may_be_suite,
    case when origin = 'suite' then input end as first_message,
    case when input is not null then coalesce(question, hash(input)) end as question,
    last_answer,
    case when terminal_state = 'answered' then hash(final_output) end as answer,
    coalesce(asked, (input is not null)::int) as asked,
    coalesce(said, (input is not null)::int) as said,
    coalesce(opening_length, 0) as opening_length,
    opens_with_result is true as opens_with_result,
    is_transcript is true as is_transcript,
    model_call_count + tool_call_count > 0 as has_steps,
    terminal_state in ('answered', 'error', 'blocked') as has_ending,
    terminal_state = 'error' as has_crashed,
    trace_status != 'ok' as is_broken,
    coalesce(if(opens_with_result, last_reply_at, turn_at - 1), 0) as history_length,
    coalesce(replayed.history_spans, 0) as history_spans,
    started_at,
    latency_ms,
    input_tokens,
    output_tokens,
    cost_usd,
    model_call_count > 0 or is_transcript is true as may_spend,
    case when list_contains(kept.expired_fields, 'messages') then coalesce(joined_to, run_id) end
        as kept_run_id,
    kept.lacks_turns is true as kept_lacks_turns,
from runs
left join outlines using (run_id)
left join openings using (run_id)
left join replayed using (run_id)
left join raw.kept_runs as kept on runs.kept_as = kept.record_id
"""
_SET_ASIDE = f"""
create or replace temp table linked_conversations as
select conversation_id from {CONVERSATION_TRACES} where turn_id in (from {CHANGED_RUNS})
union
select conversation_id from agent_runs semi join {REBUILT_RUNS} using (run_id);

create or replace temp view linked_traces as
from {CONVERSATION_TRACES} semi join linked_conversations using (conversation_id);

create or replace temp table former_links as
select {", ".join(Link._fields)} from linked_traces;

delete from {CONVERSATION_TRACES} where turn_id in (select run_id from {REBUILT_RUNS})
"""
# A task's input is a text, or a list of texts or messages.
_IN_COMPANY = f"""
with task_messages as (
    select
        task_id,
        case
            when json_type(try_cast(input as json)) is distinct from 'ARRAY' then input
            when list_contains(input ->> '$[*].role', 'assistant') then ''
            else [
                coalesce(item ->> 'content', item ->> '$') for item in input::json::json[]
                if coalesce(item ->> 'role', 'user') = 'user'
            ][1]
        end as task_message,
        case when coalesce(len(edited_at), 0) = 0 then len(turns) end as turn_count,
    from tasks
    semi join linked_traces using (task_id)
),

task_turns as (
    select task_id, hash(message) as question, min(number) as task_turn
    from tasks, unnest(turns) with ordinality as listed(message, number)
    group by all
),

traces as not materialized (
    select
        linked_traces.*,
        task_message,
        if(asked > 1, 0, coalesce(task_turn, 0)) as task_turn,
        coalesce(turn_count, 0) as task_length,
        {{gaps}}
    from linked_traces
    left join task_turns using (task_id, question)
    left join task_messages using (task_id)
)

select conversation_id, tenant, {", ".join(Trace._fields)}
from traces
semi join (
    select conversation_id
    from traces
    group by all
    having count(*) > 1 or bool_or(asked > 1 or task_turn > 1 or task_length > 1 or lost_start)
) using (conversation_id)
order by conversation_id, tenant, started_at, asked, opening_length, length(turn_id), turn_id
"""
_STORE_LINKS = f"""
update {CONVERSATION_TRACES} as traces
set {", ".join(f"{name} = links.{name}" for name in Link._fields[1:])}
from (
    from found_links
    union all
    select turn_id, turn_id, 1, 1, true, false, null
    from linked_traces
    anti join found_links using (turn_id)
) as links
where traces.turn_id = links.turn_id
"""
_ROWS_AT_ONCE = 10_000


def link_traces(db: Connection, key: bytes) -> None:
    """Note the rebuilt traces, each still a run alone, and link the batch's conversations anew.

    The temporary `former_links` and `linked_traces` then hold those before and after.
    """
    create_internal_table(db, "conversation_traces", _SCHEMA)
    db.execute(_SET_ASIDE)
    db.execute(_ADD_TRACES)
    columns: list[list[object]] = [[] for _ in Link._fields]
    in_company = _IN_COMPANY.format(gaps=known_gaps_sql(key))
    for _, rows in groupby(_rows(db, in_company), key=lambda row: row[:2]):
        for each in link(Trace(*row[2:]) for row in rows):
            for column, value in zip(columns, each, strict=True):
                column.append(value)
    schema = pa.schema(_SCHEMA.field(name) for name in Link._fields)
    db.register("found_links", pa.table(columns, schema=schema))
    db.execute(_STORE_LINKS)


def _rows(db: Connection, query: str) -> Iterator[tuple[Any, ...]]:
    result = db.execute(query)
    while rows := result.fetchmany(_ROWS_AT_ONCE):
        yield from rows
