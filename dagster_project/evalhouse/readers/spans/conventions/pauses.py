"""Pauses and approvals as pydantic-ai and LangGraph's instrumentors put them on spans."""

from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from evalhouse.core.records import Attributes, Span
from evalhouse.core.values import as_object, canonical_arguments, identifier, parsed, parsed_object
from evalhouse.readers import approvals
from evalhouse.readers.spans.conventions.convention import Event
from evalhouse.readers.spans.conventions.genai_messages import recall_turns

_DECISION = "pydantic_ai.approval.decision"
_DEFERRAL = "pydantic_ai.tool.deferral.name"
_HISTORY = "pydantic_ai.all_messages"


def read_pauses(span: Span, attributes: Attributes, events: Sequence[Event]) -> list[Span]:
    """Mark a span that paused, and give the pauses and decisions in it as steps of their own."""
    steps: list[Span] = []
    for name, fields in events:
        if name == _DECISION:
            steps += _decided(span, attributes, fields, len(steps))
        elif name == "exception" and approvals.is_interrupt(
            identifier(fields.get("exception.type"))
        ):
            steps += approvals.interrupted(span)
    if span.kind == "model":
        return steps
    if span.kind == "tool":
        _read_tool(span, attributes)
        return steps
    if _HISTORY in attributes:
        attributes[approvals.RECORDS_APPROVALS] = True
        steps += _deferred(span, attributes)
    elif type(given := attributes.get("input.value")) is str:
        if given.startswith(('{"graph":', "Command(")):
            steps += approvals.resumed(span, parsed(given))
        elif (span.name or "").startswith("HumanInTheLoopMiddleware"):
            steps += approvals.answered_for_tools(span, parsed(attributes.get("output.value")))
        if span.parent_span_id is None and '"thread_id"' in str(attributes.get("metadata")):
            steps += _at_breakpoint(span, given, str(attributes.get("output.value")))
    return steps


def _at_breakpoint(graph: Span, given: str, state: str) -> Iterator[Span]:
    """With `interrupt_before`, a graph ends on a request, and goes on when it is given nothing.

    It is given nothing after a crash too, so that is no clear approval.
    """
    if given == "null":
        yield approvals.resume(graph, "unclear")
    _, is_message, last = state.rpartition('"data": {"content"')
    if graph.status == "ok" and is_message and '"tool_calls": [{' in last:
        yield replace(approvals.pause(graph), span_id=f"{graph.span_id}-stop")


def _read_tool(span: Span, attributes: Attributes) -> None:
    if deferral := attributes.get(_DEFERRAL):
        span.status, span.error = "waiting", None
        if deferral != "ApprovalRequired":  # It waits for a result from outside.
            span.kind = "other"
    elif type(metadata := attributes.get("metadata")) is str and '"langgraph_node"' in metadata:
        attributes[approvals.RECORDS_APPROVALS] = True
        if span.status == "waiting":
            span.call_id = identifier(parsed_object(metadata).get("lc_tool_call_id"))


def _decided(span: Span, attributes: Attributes, event: Attributes, number: int) -> Iterator[Span]:
    """pydantic-ai notes a grant on the tool's span, and a denial on the agent's."""
    call_id, name = (identifier(event.get(f"gen_ai.tool.{key}")) for key in ("call.id", "name"))
    is_granted = event.get("pydantic_ai.approval.approved") in (True, "True", "true")
    mark = partial(approvals.mark, span, at_ns=span.started_ns, call_id=call_id, name=name)
    step = mark(f"approval-{number}", "approval", "ok" if is_granted else "blocked")
    if is_granted:  # Beside the call and not under it, so that it stands first.
        step.parent_span_id = span.parent_span_id or span.span_id
    else:
        yield mark(f"denied-{number}", "tool", "blocked", input=_arguments(attributes, call_id))
    yield step


def _arguments(attributes: Attributes, call_id: str | None) -> str | None:
    history = attributes.get(_HISTORY)
    messages = (
        recall_turns(history) if isinstance(parsed(history), list) and type(history) is str else ()
    )
    calls = (call for message in reversed(messages) for call in message.tool_calls)
    return next((call.arguments for call in calls if call.call_id == call_id), None)


def _deferred(span: Span, attributes: Attributes) -> Iterator[Span]:
    """The steps of a run that ends with `DeferredToolRequests`, which are no answer."""
    result = attributes.get("final_result")
    if type(result) is not str or '"tool_call_id"' not in result:
        return
    match parsed(result):
        case {"calls": list(), "approvals": list(requests)}:
            del attributes["final_result"]
            for number, request in enumerate(map(as_object, requests)):
                yield approvals.mark(
                    span, f"call-{number}", "tool", "waiting", span.ended_ns,
                    name=identifier(request.get("tool_name")),
                    call_id=identifier(request.get("tool_call_id")),
                    input=canonical_arguments(request.get("args")),
                )  # fmt: skip
            yield approvals.pause(span)
