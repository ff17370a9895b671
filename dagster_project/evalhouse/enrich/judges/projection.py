"""What a judge is shown of a run.

It holds no run id, span id, version or time. So the judge is blind to which agent it scores, and
runs that took the same steps share one verdict.
"""

import re
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from evalhouse.core.runs.values import InspectedRun, Span, ToolCall

PROJECTION_VERSION = 2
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
_SHOWN_KINDS = ("retrieval", "guardrail", "handoff", "approval", "effect_completed")
_Fields = dict[str, Any]


class _Step(NamedTuple):
    place: int
    span_id: str
    fields: _Fields


@dataclass(frozen=True)
class Projection:
    text: str
    """A JSON object. Nothing in a trace can end a JSON string, so the trace stays data."""
    span_ids: list[str]
    """The span behind step 1, step 2 and so on."""


def project(run: InspectedRun, task: str | None, reference: str | None, limit: int) -> Projection:
    """`task` and `reference` are the task's input and ideal, and `limit` is in characters."""
    head = {"task": run.summary.input or task, "reference_answer": reference}
    steps = sorted(_steps(run), key=lambda step: step.place)
    numbered = [{"step": number} | step.fields for number, step in enumerate(steps, start=1)]
    return Projection(_fitted(head, numbered, limit), [step.span_id for step in steps])


def without_reasoning(text: str) -> str:
    return _REASONING.sub("", text)


def cut(text: str, length: int) -> str:
    excess = len(text) - length
    if excess <= len(f"[{excess} characters cut]"):
        return text
    return f"{text[: length // 2]}[{excess} characters cut]{text[length // 2 + excess :]}"


def _steps(run: InspectedRun) -> Iterator[_Step]:
    places = defaultdict(int, {span.span_id: span.position for span in run.spans})
    yield from _conversation(run, places)
    for span in run.spans:
        if span.kind in _SHOWN_KINDS or (span.kind == "model" and span.status == "error"):
            yield _Step(span.position, span.span_id, _event(span))
    summary = run.summary
    answer = summary.final_output and without_reasoning(summary.final_output)
    last = {"type": "final_answer", "text": answer or "", "error": summary.error}
    span_id = summary.answer_span_id or (run.spans[0].span_id if run.spans else "")
    yield _Step(max(places.values(), default=0), span_id, last)


def _conversation(run: InspectedRun, places: dict[str, int]) -> Iterator[_Step]:
    """The messages, each followed by the calls that it asked for; then the calls that none did."""
    waiting: defaultdict[str, deque[ToolCall]] = defaultdict(deque)
    for call in run.tool_calls:
        waiting[call.tool_name].append(call)
    results = {text for call in run.tool_calls for text in (call.result, call.error)}
    place = 0
    for message in run.messages:
        place = max(place, places[message.span_id])
        text = message.content
        if text and message.role == "assistant":
            is_answer = message is run.messages[-1] and text == run.summary.final_output
            text = None if is_answer else without_reasoning(text)
        if text and not (message.role == "tool" and text in results):
            yield _Step(place, message.span_id, {"type": f"{message.role}_message", "text": text})
        for request in msgspec.json.decode(message.tool_calls or "[]"):
            if calls := waiting.get(request["name"]):
                call = calls.popleft()
                place = max(place, places[call.span_id])
                yield _Step(place, call.span_id, _call(call))
    unasked = (call for calls in waiting.values() for call in calls)
    for call in sorted(unasked, key=lambda call: call.position):
        yield _Step(places[call.span_id], call.span_id, _call(call))


def _call(call: ToolCall) -> _Fields:
    return {
        "type": "tool_call",
        "tool": call.tool_name,
        "arguments": call.arguments,
        "is_retry": call.is_retry or None,
        "status": call.tool_call_status,
        "result": call.result,
        "error": call.error,
    }


def _event(span: Span) -> _Fields:
    if span.kind == "model":
        return {"type": "failed_model_call", "error": span.error}
    # A guardrail may have been given the model's whole output, reasoning and all.
    is_retrieval = span.kind == "retrieval"
    return {
        "type": span.kind,
        "name": span.name,
        "query": span.input if is_retrieval else None,
        "document_ids": ", ".join(span.retrieved_doc_ids or ()) or None,
        "documents": span.output if is_retrieval else None,
        "action": span.guardrail_action,
        "status": None if span.guardrail_action else span.status,
        "error": span.error,
    }


def _fitted(head: _Fields, steps: list[_Fields], limit: int) -> str:
    """The most that `CUTTING_RULE` lets fit."""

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
