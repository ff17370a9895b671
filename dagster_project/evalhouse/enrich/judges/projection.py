"""What a judge is shown of a run.

It holds no run id, span id, version or time. So the judge is blind to which agent it scores, and
runs that took the same steps share one verdict.
"""

import re
from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

import msgspec

from evalhouse.core.runs import InspectedRun
from evalhouse.core.runs.steps import ACTION_KINDS, Step, earlier_steps, recorded_steps

PROJECTION_VERSION = 3
"""Raise it with any change to what is shown: it is part of every judge version."""

_SHORTEST_CUT = 200
CUTTING_RULE = (
    "A run that is too long is cut. Its longest texts lose their middles, each marked [N "
    f"characters cut]. If {_SHORTEST_CUT} characters a text are still too many, its middle steps "
    "are left out and counted in `steps_left_out`."
)

_REASONING = re.compile(
    r"""
    <(think|thinking)> (?:(?!</?\1>).)*+ </\1> \s*
    | \A \s* <(think|thinking)> (?!.*</\2>) .*   # cut off before its end
    | \A (?:(?!</?think>).)*+ </think> \s*       # opened by the chat template, as DeepSeek's does
    """,
    re.DOTALL | re.VERBOSE,
)
_Fields = dict[str, Any]


@dataclass(frozen=True)
class Projection:
    text: str
    """A JSON object. Nothing in a trace can end a JSON string, so the trace stays data."""
    span_ids: list[str]
    """The span behind step 1, step 2 and so on."""


def project(run: InspectedRun, task: str | None, reference: str | None, limit: int) -> Projection:
    """Write the run as a judge reads it, in at most `limit` characters.

    `task` and `reference` are the task's input and ideal.
    """
    head = {"task": run.input or task, "reference_answer": reference}
    first_span_id = run.spans[0].span_id if run.spans else ""
    shown = [
        (first_span_id, each | {"is_from_earlier_turn": True})
        for step in earlier_steps(run)
        if (each := _fields(step))
    ]
    shown += [(step.span_id or "", each) for step in _before_answer(run) if (each := _fields(step))]
    answer = without_reasoning(run.final_output or "")
    span_id = run.answer_span_id or first_span_id
    shown.append((span_id, {"type": "final_answer", "text": answer, "error": run.error}))
    numbered = [{"step": number} | fields for number, (_, fields) in enumerate(shown, start=1)]
    return Projection(_fitted(head, numbered, limit), [span_id for span_id, _ in shown])


def without_reasoning(text: str) -> str:
    return _REASONING.sub("", text)


def cut(text: str, length: int) -> str:
    """Replace a long text's middle with a count, leaving `length` of its characters."""
    excess = len(text) - length
    if excess <= len(f"[{excess} characters cut]"):
        return text
    return f"{text[: length // 2]}[{excess} characters cut]{text[length // 2 + excess :]}"


def _before_answer(run: InspectedRun) -> list[Step]:
    """The recorded steps, less a closing message that only says the answer."""
    steps = recorded_steps(run)
    closing = [(message.role, message.content) for message in run.messages[-1:]]
    if run.final_output and closing == [("assistant", run.final_output)]:
        del steps[max(n for n, step in enumerate(steps) if step.kind == "assistant")]
    return steps


def _fields(step: Step) -> _Fields | None:
    """What a judge is shown of a step, if anything."""
    if step.kind == "tool_message":
        return {"type": step.kind, "text": step.text}
    if step.text:
        text = without_reasoning(step.text) if step.kind == "assistant" else step.text
        return {"type": f"{step.kind}_message", "text": text} if text else None
    if step.kind == "tool":
        return {
            "type": "tool_call",
            "tool": step.name,
            "arguments": step.input,
            "is_retry": step.is_retry or None,
            "approval": step.approval,
            "status": step.status,
            "result": step.output,
            "error": step.error,
        }
    if step.kind == "model" and step.status == "error":
        return {"type": "failed_model_call", "error": step.error}
    if step.kind not in (*ACTION_KINDS, "effect_completed"):
        return None
    # A guardrail may have been given the model's whole output, reasoning and all.
    is_retrieval = step.kind == "retrieval"
    return {
        "type": step.kind,
        "name": step.name,
        "query": step.input if is_retrieval else None,
        "document_ids": step.documents or None,
        "documents": step.output if is_retrieval else None,
        "action": step.guardrail_action,
        "status": None if step.guardrail_action else step.approval or step.status,
        "error": step.error,
    }


def _fitted(head: _Fields, steps: list[_Fields], limit: int) -> str:
    """Encode as much as fits in `limit` characters, cutting by `CUTTING_RULE`."""

    def render(length: int, kept: int) -> str:
        shown = steps
        if kept < len(steps):
            gap = {"steps_left_out": len(steps) - kept}
            shown = [*steps[: kept // 2], gap, *steps[kept // 2 - kept :]]
        document = _shown(head, length) | {"steps": [_shown(step, length) for step in shown]}
        return msgspec.json.encode(document).decode()

    if len(whole := render(limit, len(steps))) <= limit:
        return whole
    counts, lengths = range(1, len(steps) + 1), range(_SHORTEST_CUT, limit)
    kept = max(bisect_left(counts, True, key=lambda n: len(render(_SHORTEST_CUT, n)) > limit), 1)
    fitting = bisect_left(lengths, True, key=lambda n: len(render(n, kept)) > limit)
    return render(lengths[max(fitting - 1, 0)], kept)


def _shown(fields: _Fields, length: int) -> _Fields:
    return {
        name: cut(value, length) if isinstance(value, str) else value
        for name, value in fields.items()
        if value is not None
    }
