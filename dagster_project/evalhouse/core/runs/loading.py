"""Reads runs from the warehouse, with one query however many are asked for."""

from collections.abc import Collection, Iterable
from typing import get_args

import msgspec
from msgspec.structs import FieldInfo, fields

from evalhouse.core.errors import EvalhouseError, suggest
from evalhouse.core.runs.values import BaseRun, InspectedRun
from evalhouse.core.storage.connections import Connection, quote

_SHOWN_MATCHES = 5
_EARLIER_TURNS = 5
# Where each list of a run comes from: first what the run did, then what was said about it.
_RECORDED = {
    "spans": "trace_spans",
    "tool_calls": "tool_calls",
    "messages": """(
        select *, tool_calls ->> '$[*].name' as requested_tools from conversation_messages
    )""",
    "earlier_turns": f"""(
        select run_id, unnest(turns, recursive := true) from (
            select run_id, list(struct_pack(turn, input, final_output)) over (
                partition by conversation_id, tenant order by turn
                rows between {_EARLIER_TURNS} preceding and 1 preceding
            ) as turns
            from (
                select *, row_number() over (order by started_at, run_id) as turn
                from agent_runs
                semi join (from agent_runs semi join wanted using (run_id)) using (conversation_id)
                where origin = 'production' and started_at is not null
            )
        )
    )""",
}
_SAID = {
    "grades": "run_grades",
    "labels": "human_labels",
    "judgments": "llm_judge_results",
    "feedback": "user_feedback_signals",
    "outcomes": """(
        select run_id, metric[len('outcome.') + 1:] as name, value
        from run_metrics
        where starts_with(metric, 'outcome.')
    )""",
}
_decode = msgspec.json.Decoder(InspectedRun).decode


def runs_as_json(kind: type[BaseRun], wanted: str, *, without: Collection[str] = ()) -> str:
    """SQL for the runs in the relation `wanted`: `run_id`, and `run`, which decodes to a `kind`.

    Only the fields of `kind` are read, less those in `without`. msgspec makes objects of JSON
    faster than Python makes them of rows.
    """
    cells, joins = [], []
    for field in fields(kind):
        if (name := field.name) in without:
            continue
        if table := (_RECORDED | _SAID).get(name):
            [part] = get_args(field.type)
            row = f"struct_pack({', '.join(map(_cell, fields(part)))})"
            order = f"order by {row}" if name in (*_SAID, "earlier_turns") else ""
            cells.append(f"{name} := coalesce({name}_by_run.parts, [])")
            joins.append(
                f"left join (select run_id, list({row} {order}) as parts "
                f"from {table} semi join {wanted} using (run_id) group by run_id) "
                f"as {name}_by_run using (run_id)"
            )
        else:
            cells.append(_cell(field))
    return f"""
        select run_id, to_json(struct_pack({", ".join(cells)})) as run
        from (from agent_runs semi join {wanted} using (run_id))
        {" ".join(joins)}
    """


def _cell(field: FieldInfo) -> str:
    """SQL for one field of a struct, with a value of the field's type."""
    value = name = f'"{field.name}"'
    if field.type == str | None:  # a JSON column would be decoded
        value = f"{name}::varchar"
    elif field.type == float | None:  # JSON has no NaN and no infinity
        value = f"if(isfinite({name}), {name}, null)"
    return f"{name} := {value}"


def load_runs(
    db: Connection, run_ids: Iterable[str], *, steps_only: bool = False
) -> dict[str, InspectedRun]:
    """Load the runs that exist, by id, in the order asked for.

    `steps_only` leaves grades, labels, judgments, feedback and outcomes empty and their tables
    unread: for a reader who must be blind to them, or a stage of the build that precedes them.
    """
    return _load(db, list(run_ids), without=_SAID if steps_only else ())


def load_conversation(db: Connection, conversation_id: str) -> list[InspectedRun]:
    """The runs of a conversation in order, without the messages that each repeats of the others.

    There are none if this is also a run's id.
    """
    rows = db.execute(
        "select run_id from agent_runs where conversation_id = $1 "
        "and not exists (from agent_runs where run_id = $1) order by tenant, started_at, run_id",
        [conversation_id],
    )
    wanted = [run_id for (run_id,) in rows.fetchall()]
    return list(_load(db, wanted, without=("messages", "earlier_turns")).values()) if wanted else []


def _load(db: Connection, wanted: list[str], without: Collection[str]) -> dict[str, InspectedRun]:
    query = runs_as_json(InspectedRun, "wanted", without=without)
    rows = db.execute(
        f"with wanted as not materialized (select unnest($1::json::varchar[]) as run_id) {query}",
        [msgspec.json.encode(wanted).decode()],
    )
    found = dict(rows.fetchall())
    return {run_id: _decode(found[run_id]) for run_id in wanted if run_id in found}


def load_run(db: Connection, id_or_prefix: str) -> InspectedRun:
    """Load the run with this id, or else the only one whose id starts with it.

    The id of any of a run's traces serves as well.
    """
    given = quote(id_or_prefix)
    matches = _run_ids(db, f"where starts_with(run_id, {given}) order by run_id")
    has_trace = f"list_bool_or([starts_with(id, {given}) for id in trace_ids[2:]])"
    matches = matches or _run_ids(
        db, f"where {has_trace} order by {given} in trace_ids desc, run_id"
    )
    if len(matches) == 1 or id_or_prefix in matches:
        return load_runs(db, matches[:1])[matches[0]]
    if matches:
        raise EvalhouseError(
            f"Several run ids start with '{id_or_prefix}', such as {', '.join(matches)}. "
            "Give more of the id."
        )
    nearest = _run_ids(db, f"order by jaro_winkler_similarity(run_id, {given}) desc, run_id")
    raise EvalhouseError(f"No run has the id '{id_or_prefix}'. {suggest(id_or_prefix, nearest)}")


def _run_ids(db: Connection, clauses: str) -> list[str]:
    rows = db.execute(f"select run_id from agent_runs {clauses} limit {_SHOWN_MATCHES}").fetchall()
    return [run_id for (run_id,) in rows]
