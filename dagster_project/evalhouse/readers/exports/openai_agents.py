"""The traces and spans of the OpenAI Agents SDK, as their `export()` methods give them."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

import msgspec
from msgspec import Raw, Struct

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Record, Span, SpanKind
from evalhouse.core.values import as_text, canonical_arguments, epoch_ns
from evalhouse.readers.approvals import expect_approvals
from evalhouse.readers.exports.metadata import attributes_of
from evalhouse.readers.messages import read_messages
from evalhouse.readers.parts import first_object, read_each
from evalhouse.readers.tool_results import fail_by_result
from evalhouse.readers.usage import set_usage

_OBJECTS = (b'"trace"', b'"trace.span"')
_KINDS: dict[str, SpanKind] = {
    "agent": "agent",
    "generation": "model",
    "response": "model",
    "function": "tool",
    "guardrail": "guardrail",
    "handoff": "handoff",
}


class _Response(Struct):
    model: str | None = None
    instructions: Any = None
    output: Any = None
    usage: dict[str, Any] | None = None


class _SpanData(Struct):
    type: str
    name: str | None = None
    input: Any = None
    output: Any = None
    model: str | None = None
    model_config: dict[str, Any] | None = None
    usage: dict[str, Any] | None = None
    response_id: str | None = None
    response: _Response | None = None
    triggered: bool | None = None
    from_agent: str | None = None
    to_agent: str | None = None
    tools: list[Any] | None = None
    handoffs: list[str] | None = None
    mcp_data: dict[str, Any] | None = None
    data: dict[str, Any] | None = None


class _Error(Struct):
    message: str | None = None
    data: dict[str, Any] | None = None


class _Item(Struct):
    """A trace, a span, or a batch of them in `data`."""

    object: Literal["trace", "trace.span"] | None = None
    id: str = ""
    trace_id: str = ""
    parent_id: str | None = None
    started_at: str | None = None
    ended_at: str | None = None
    span_data: _SpanData | None = None
    error: _Error | None = None
    workflow_name: str | None = None
    group_id: str | int | None = None
    metadata: dict[str, Any] | None = None
    data: list[Raw] | None = None


_decode = msgspec.json.Decoder(_Item, strict=False).decode


def recognises(fields: Mapping[str, Raw]) -> bool:
    item = fields if "object" in fields else first_object(fields.get("data")) or {}
    return bytes(item.get("object", b"")) in _OBJECTS


def read(document: bytes | Raw) -> Iterator[Record]:
    item = _decode(document)
    if item.object is None and item.data is not None:
        yield from read_each("item", item.data, read)
    elif item.object == "trace" and item.id:
        yield _trace(item)
    elif item.id and item.trace_id and item.span_data:
        yield _span(item, item.span_data)
    else:
        raise BadRecordError(
            "it is neither a trace with an id nor a span with id, trace_id and span_data. "
            "Write each item as its export() method gives it."
        )


def _trace(item: _Item) -> Span:
    span = Span(item.id, item.id, name=item.workflow_name)
    span.attributes = attributes_of(item.metadata or {}, conversation_id=as_text(item.group_id))
    _set_progress(span, item)
    return span


def _span(item: _Item, data: _SpanData) -> Span:
    kind = _KINDS.get(data.type, "other")
    name = data.to_agent or data.name or data.type
    span = Span(item.trace_id, item.id, item.parent_id or item.trace_id, kind, name)
    _set_progress(span, item)
    if kind == "model":
        _set_model_call(span, data)
    elif kind == "tool":
        span.input, span.output = canonical_arguments(data.input), as_text(data.output)
        fail_by_result(span)
    elif kind == "guardrail" and data.triggered is not None:
        span.guardrail_action = "block" if data.triggered else "allow"
    unmapped = {"model_config": data.model_config, "mcp": data.mcp_data}
    span.attributes = attributes_of(
        {**unmapped, **(data.data or {}), **(item.metadata or {})},
        from_agent=data.from_agent,
        tools=data.tools if kind == "agent" else None,
        handoffs=data.handoffs,
    )
    if kind == "tool":
        _set_approval(span)
    return span


def _set_approval(call: Span) -> None:
    """The SDK records a call that pauses as one that returns nothing, and again once it runs."""
    if call.status == "error" and (call.error or "").endswith("was manually rejected by user."):
        call.status = "blocked"
    elif call.status == "ok" and call.output is None:
        call.status = "silent"
    else:
        expect_approvals(call)


def _set_progress(span: Span, item: _Item) -> None:
    span.started_ns, span.ended_ns = epoch_ns(item.started_at), epoch_ns(item.ended_at)
    if item.error is not None:
        detail = as_text((item.error.data or {}).get("error"))
        span.status = "error"
        span.error = ": ".join(filter(None, (item.error.message, detail))) or None
    elif item.started_at and not item.ended_at:
        span.status = "open"


def _set_model_call(span: Span, data: _SpanData) -> None:
    response = data.response or _Response()
    span.model = response.model or data.model
    span.response_id = data.response_id
    span.input_messages = read_messages(
        {"instructions": response.instructions, "input": data.input}
    )
    match data.output:
        # A streamed generation holds a whole response, whose instructions are not output.
        case [{"object": "response", "output": output}]:
            span.output_messages = read_messages(output)
        case output:
            span.output_messages = read_messages(output or response.output)
    if usage := data.usage or response.usage:
        set_usage(span, usage)
