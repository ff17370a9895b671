"""Turns what an agent returned into a redacted record in the run format."""

import hashlib
import io
from typing import Any

import msgspec

from evalhouse.agents.pool import Call
from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Rejection, Run, Task
from evalhouse.core.values import Json
from evalhouse.ingest.redaction.redactor import Redactor
from evalhouse.readers.messages import is_message
from evalhouse.readers.parts import reason_for
from evalhouse.readers.runs import read_run
from evalhouse.readers.runs.fields import MEASURES
from evalhouse.readers.tables.cells import shown
from evalhouse.readers.traces import TraceReader

_RESULT_KEYS = {
    *("output", "answer", "final_output", "final_answer", "error", "outcomes"),
    *("messages", "contents", "choices", "candidates", "tool_calls", "events"),
}
_ID_KEYS = {
    *(
        "run_id",
        "task_id",
        "task_version",
        "cluster_id",
        "agent_version",
        "id",
        "call_id",
        "tool_call_id",
    ),
    *("span_id", "event_id", "parent_span_id", "parent_id", "parent"),
}
_STEP_LISTS = {"events", "messages", "tool_calls", "function", "choices", "message"}
# `privacy.drop` names fields of the user's data, which may be spelled like the format's own.
_OWN_KEYS = {
    *_RESULT_KEYS,
    "input",
    "type",
    "name",
    "role",
    "content",
    "text",
    "arguments",
    "result",
}


def run_record(call: Call, redactor: Redactor) -> tuple[Json, str | None]:
    """The call as a run that a build is sure to load, and its error if it failed."""
    error = call.reply.error
    if error is None:
        try:
            return _checked(call, _result(call), redactor)
        except Exception as refusal:  # As in a build, no one record may stop the others.
            error = f"The agent's result is unusable: {reason_for(refusal)}"
    return _checked(call, {"error": error}, redactor)


def _result(call: Call) -> Json:
    match returned := msgspec.json.decode(call.reply.returned):
        case str():
            return {"output": returned}
        case [_, *_]:
            return _with_question({"messages": returned}, call)
        case {"role": _} if is_message(returned):
            return _with_question({"messages": [returned]}, call)
        case dict() if any(returned.get(key) is not None for key in _RESULT_KEYS):
            return _with_question(returned, call)
    found = "None" if returned is None else shown(returned)
    raise BadRecordError(
        f"it returned {found}. Return a text, a list of messages, or a dict with "
        "'output', 'messages' or 'events'."
    )


def _with_question(result: Json, call: Call) -> Json:
    """Put the task's input before the messages, if the agent returned only those it added."""
    question = call.trial.task.input
    if question and result.get("messages") and read_run(result).spans[0].input is None:
        return result | {"messages": [{"role": "user", "content": question}, *result["messages"]]}
    return result


def _checked(call: Call, result: Json, redactor: Redactor) -> tuple[Json, str | None]:
    trial = call.trial
    identity = {
        "run_id": trial.run_id,
        "task_id": trial.task.task_id,
        "task_version": _task_version(trial.task, redactor),
        "agent_version": trial.version,
        "trial": trial.number,
        "origin": "suite",
    }
    observed = {
        "started_at": call.started_at.isoformat(),
        "latency_ms": round(call.reply.latency_ms, 3),
        "input": trial.task.input,
    }
    stated = {key: value for key, value in result.items() if value is not None}
    record: Json = _redacted(identity | observed | stated | identity, redactor)
    match list(TraceReader().read(io.BytesIO(msgspec.json.encode(record)))):
        case [Run(trial.run_id, [root, *_])]:
            return record, root.error
        case [Rejection(reason), *_]:
            raise BadRecordError(reason)
    raise BadRecordError("it is in another format than the run format.")


def _task_version(task: Task, redactor: Redactor) -> str:
    """The task's version as in `tasks`, by which a gate tells that it changed between runs."""
    parts = (task.input, task.ideal, task.expected_tools, task.contract)
    stored = msgspec.json.encode([part and redactor.text(part) for part in parts])
    return hashlib.md5(stored, usedforsecurity=False).hexdigest()[:12]


def _redacted(part: Any, redactor: Redactor) -> Any:
    """Redact a run or its steps, leaving ids and measures as they are."""
    if isinstance(part, list):
        return [_redacted(item, redactor) for item in part]
    if not isinstance(part, dict):
        return redactor.value(part)
    redacted = {}
    for key, value in part.items():
        is_id = key in _ID_KEYS and isinstance(value, str | int)
        if is_id or (key in MEASURES and isinstance(value, int | float)):
            redacted[key] = value
        elif key in _STEP_LISTS:
            redacted[key] = _redacted(value, redactor)
        elif key in _OWN_KEYS:
            redacted[key] = redactor.value(value)
        else:
            redacted |= redactor.value({key: value})
    return redacted
