"""Runs the user's own graders, other than judges, over the batch."""

import asyncio
import inspect
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

import msgspec

from evalhouse.core.plugins import load_function
from evalhouse.core.progress import tracking
from evalhouse.core.runs.loading import runs_as_json
from evalhouse.core.storage.connections import Connection
from evalhouse.enrich.graders.assignment import RUN_CONTRACTS
from evalhouse.enrich.graders.checks import FindingRow, guarded
from evalhouse.enrich.graders.expired import HAS_ALL_TEXT
from evalhouse.enrich.graders.findings import Finding
from evalhouse.enrich.graders.resolution import Resolved
from evalhouse.enrich.graders.rules import OwnGrader
from evalhouse.enrich.graders.saved import saved_grader
from evalhouse.grading import Grade, Run, Task
from evalhouse.ingest.redaction.redactor import Redactor

_CHUNK_RUNS = 10_000
_LONGEST_REASON = 10_000
TASK_AS_JSON = """json_object(
    'task_id', task_id, 'input', input, 'ideal', ideal, 'expected_tools', expected_tools,
    'cohorts', coalesce(cohorts, '{}'), 'attributes', coalesce(attributes, '{}')
)"""
"""SQL that turns a row of `tasks` into JSON that decodes to a `Task`."""

_CHUNK = f"""
with chunk as (from own_runs where number >= $1 and number < $2)
select run_id, contract_id, run, {TASK_AS_JSON}
from ({runs_as_json(Run, "chunk")})
inner join chunk using (run_id)
left join tasks using (task_id)
"""
_decode_run, _decode_task = msgspec.json.Decoder(Run).decode, msgspec.json.Decoder(Task).decode


def own_findings(
    db: Connection,
    contracts: Sequence[Resolved],
    graders: Mapping[str, OwnGrader],
    root: Path,
    redactor: Redactor,
) -> Iterator[FindingRow]:
    """Run each of the user's graders on the runs whose contract names it."""
    functions = {
        name: partial(_finding, _function(grader, root, redactor), grader.config.pass_at)
        for name, grader in graders.items()
        if not grader.criterion
    }
    names = [[g["grader"] for g in each.graders if g["grader"] in functions] for each in contracts]
    count = _number_runs(db, [number for number, own in enumerate(names) if own])
    with tracking("Running your graders", count) as advance:
        for start in range(0, count, _CHUNK_RUNS):
            rows = db.execute(_CHUNK, [start, start + _CHUNK_RUNS]).fetchall()
            with redirect_stdout(sys.stderr):  # a grader's prints are not the command's result
                findings = [
                    (run_id, name, 0, guarded(functions[name], run, task))
                    for run_id, contract_id, run, task in rows
                    for name in names[contract_id]
                ]
            yield from findings
            advance(len(rows))


def _function(grader: OwnGrader, root: Path, redactor: Redactor) -> Callable[[Run, Task], Any]:
    if grader.config.python:
        return load_function(grader.config.python, root)
    return saved_grader(grader, redactor)


def _finding(function: Callable[..., Any], pass_at: float | None, run: str, task: str) -> Finding:
    """Grade one run. It is decoded for each grader, so that none can change another's."""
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
    """Read any of the shapes that a grader may return as a `Grade`."""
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
    """Number the runs to grade in `own_runs`, and count them. Broken or expired ones stay out."""
    [(count,)] = db.execute(
        "create or replace temp table own_runs as "
        "select run_id, task_id, contract_id, row_number() over () - 1 as number "
        f"from (select run_id, contract_id from {RUN_CONTRACTS}) "
        f"inner join (from agent_runs where trace_status = 'ok' and {HAS_ALL_TEXT}) using (run_id) "
        "where contract_id in (select unnest(?::json::integer[]))",
        [str(contract_ids)],
    ).fetchall()
    return int(count)
