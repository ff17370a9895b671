"""Runs the user's own graders, other than judges, over the batch."""

import asyncio
import inspect
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from functools import partial
from numbers import Real
from typing import Any

import msgspec

from evalhouse.core.plugins import load_function
from evalhouse.core.progress import tracking
from evalhouse.core.storage.connections import Connection
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.graders.assignment import RUN_CONTRACTS
from evalhouse.enrich.graders.checks import FindingRow, guarded
from evalhouse.enrich.graders.expired import HAS_ALL_TEXT
from evalhouse.enrich.graders.findings import Finding
from evalhouse.enrich.graders.resolution import Resolved
from evalhouse.enrich.graders.rules import OwnGrader
from evalhouse.enrich.graders.saved import saved_grader
from evalhouse.grading import Grade, Message, Run, Span, Task, ToolCall
from evalhouse.ingest.redaction import redactor_of

_CHUNK_RUNS = 10_000
_LONGEST_REASON = 10_000
_STEPS: dict[str, tuple[type[msgspec.Struct], str]] = {
    "tool_calls": (ToolCall, "tool_calls"),
    "spans": (Span, "trace_spans"),
    "messages": (Message, "conversation_messages"),
}
_decode_run, _decode_task = msgspec.json.Decoder(Run).decode, msgspec.json.Decoder(Task).decode


def own_findings(
    db: Connection,
    contracts: Sequence[Resolved],
    graders: Mapping[str, OwnGrader],
    workspace: Workspace,
) -> Iterator[FindingRow]:
    functions = {
        name: partial(_finding, _function(grader, workspace), grader.config.pass_at)
        for name, grader in graders.items()
        if not grader.criterion
    }
    names = [[each.name for each in contract.own if not each.criterion] for contract in contracts]
    count = _number_runs(db, [number for number, own in enumerate(names) if own])
    with tracking("Running your graders", count) as advance:
        for start in range(0, count, _CHUNK_RUNS):
            rows = db.execute(_chunk_query(), [start, start + _CHUNK_RUNS]).fetchall()
            with redirect_stdout(sys.stderr):  # a grader's prints are not the command's result
                findings = [
                    (run_id, name, 0, guarded(functions[name], run, task))
                    for run_id, contract_id, run, task in rows
                    for name in names[contract_id]
                ]
            yield from findings
            advance(len(rows))


def _function(grader: OwnGrader, workspace: Workspace) -> Callable[[Run, Task], Any]:
    if grader.config.python:
        return load_function(grader.config.python, workspace.root)
    return saved_grader(grader, redactor_of(workspace))


def _finding(function: Callable[..., Any], pass_at: float | None, run: str, task: str) -> Finding:
    """Each call decodes its own run and task, so that no grader can change another's."""
    result = function(_decode_run(run), _decode_task(task))
    if inspect.iscoroutine(result):
        result = asyncio.run(result)
    passed, score, reason, span_id = _as_grade(result, pass_at)
    if passed not in (True, False, None):
        return Finding("error", f"The grader's `passed` is {passed!a:.100}, not a boolean.")
    if score is not None and not (isinstance(score, Real) and math.isfinite(score)):
        return Finding("error", f"The grader's `score` is {score!a:.100}, not a number.")
    return Finding(
        "abstain" if passed is None else "pass" if passed else "fail",
        _storable(reason),
        None if score is None else float(score),
        _storable(span_id),
    )


def _as_grade(result: Any, pass_at: float | None) -> Grade:
    if isinstance(result, tuple):
        return Grade(*result)
    if isinstance(result, Mapping):
        return Grade(**result)
    if hasattr(result, "passed"):
        return Grade(*(getattr(result, field, None) for field in Grade._fields))
    if isinstance(result, Real) and not isinstance(result, bool) and pass_at is not None:
        return Grade(float(result) >= pass_at, float(result))
    return Grade(result)


def _storable(text: object) -> str | None:
    return None if text is None else str(text)[:_LONGEST_REASON].encode(errors="replace").decode()


def _number_runs(db: Connection, contract_ids: list[int]) -> int:
    """A broken or expired trace is left out, since what the grader said would not count."""
    [(count,)] = db.execute(
        "create or replace temp table own_runs as "
        "select run_id, contract_id, row_number() over () - 1 as number "
        f"from {RUN_CONTRACTS} "
        f"semi join (from agent_runs where trace_status = 'ok' and {HAS_ALL_TEXT}) using (run_id) "
        "where contract_id in (select unnest(?::json::integer[]))",
        [str(contract_ids)],
    ).fetchall()
    return int(count)


def _chunk_query() -> str:
    """Runs leave DuckDB as JSON, which msgspec turns into objects faster than rows would be."""
    steps = " ".join(
        f"left join (select run_id, list(struct_pack({', '.join(kind.__struct_fields__)})) "
        f"as {name} from {table} semi join chunk using (run_id) "
        f"group by run_id) as {name}_by_run using (run_id)"
        for name, (kind, table) in _STEPS.items()
    )
    run = ", ".join(
        f"{field} := coalesce({field}, [])" if field in _STEPS else f"{field} := runs.{field}"
        for field in Run.__struct_fields__
    )
    return f"""
        with chunk as (from own_runs where number >= $1 and number < $2)
        select run_id, contract_id, to_json(struct_pack({run})), json_object(
            'task_id', task_id, 'input', tasks.input, 'ideal', ideal,
            'expected_tools', expected_tools, 'cohorts', coalesce(tasks.cohorts, '{{}}'),
            'attributes', coalesce(tasks.attributes, '{{}}')
        )
        from agent_runs as runs
        inner join chunk using (run_id)
        left join tasks using (task_id)
        {steps}
    """
