"""Reads runs from the published tables, with one query a table however many runs are asked for."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from evalhouse.core.errors import EvalhouseError, suggest
from evalhouse.core.runs import values
from evalhouse.core.runs.values import InspectedRun
from evalhouse.core.storage.connections import Connection, quote

_SHOWN_MATCHES = 5
_OUTCOMES = """(
    select run_id, metric[len('outcome.') + 1:] as name, value
    from run_metrics
    where starts_with(metric, 'outcome.')
)"""
_PARTS: dict[str, tuple[type, str]] = {
    "spans": (values.Span, "trace_spans"),
    "tool_calls": (values.ToolCall, "tool_calls"),
    "messages": (values.Message, "conversation_messages"),
    "grades": (values.Grade, "run_grades"),
    "labels": (values.Label, "human_labels"),
    "judgments": (values.Judgment, "llm_judge_results"),
    "feedback": (values.Signal, "user_feedback_signals"),
    "outcomes": (values.Outcome, _OUTCOMES),
}


def load_runs(
    db: Connection, run_ids: Iterable[str], *, steps_only: bool = False
) -> dict[str, InspectedRun]:
    """The runs that exist, by id, in the order asked for.

    `steps_only` leaves grades, labels, judgments, feedback and outcomes empty and their tables
    unread: for a reader who must be blind to them, or a step of the build that precedes them.
    """
    wanted = list(dict.fromkeys(run_ids))
    summaries = _rows_by_run(db, values.RunSummary, "agent_runs", wanted)
    read = ("spans", "tool_calls", "messages") if steps_only else _PARTS
    parts = {name: _rows_by_run(db, *_PARTS[name], wanted) for name in read}
    return {
        run_id: InspectedRun(
            summaries[run_id][0],
            **{name: parts[name][run_id] if name in parts else [] for name in _PARTS},
        )
        for run_id in wanted
        if run_id in summaries
    }


def load_run(db: Connection, id_or_prefix: str) -> InspectedRun:
    run_id = find_run_id(db, id_or_prefix)
    return load_runs(db, [run_id])[run_id]


def find_run_id(db: Connection, id_or_prefix: str) -> str:
    """The run with this id, or else the only one whose id starts so."""
    given = quote(id_or_prefix)
    matches = _run_ids(db, f"where starts_with(run_id, {given}) order by run_id")
    if len(matches) == 1 or id_or_prefix in matches:
        return matches[0]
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


def _rows_by_run(
    db: Connection, kind: type, table: str, run_ids: list[str]
) -> defaultdict[str, list[Any]]:
    columns = ", ".join(f'"{field.name}"' for field in fields(kind))
    rows = db.execute(
        f"select run_id, {columns} from {table} "
        "where run_id in (select unnest(?::varchar[])) order by all",
        [run_ids],
    )
    by_run = defaultdict(list)
    for run_id, *cells in rows.fetchall():
        by_run[run_id].append(kind(*cells))
    return by_run
