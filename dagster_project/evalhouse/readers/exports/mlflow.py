"""MLflow traces of versions 2 and 3, as `Trace.to_json()` writes them."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
from msgspec import Raw, Struct

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Record, Rejection, Span, SpanKind
from evalhouse.core.values import (
    Nanoseconds,
    as_object,
    as_text,
    first,
    parsed,
    parsed_object,
    stated,
    structured,
)
from evalhouse.readers.exports.metadata import add_attributes, attributes_of, stated_totals
from evalhouse.readers.messages import read_messages
from evalhouse.readers.parts import read_each
from evalhouse.readers.payloads import set_payloads
from evalhouse.readers.scores import Source, is_users_reaction, score_record
from evalhouse.readers.usage import set_provider_usage, set_usage, usage_in

_KINDS: dict[str | None, SpanKind] = {
    "AGENT": "agent",
    "CHAT_MODEL": "model",
    "LLM": "model",
    "TOOL": "tool",
    "RETRIEVER": "retrieval",
    "GUARDRAIL": "guardrail",
    "EMBEDDING": "embedding",
    "EVALUATOR": "evaluator",
}
_SOURCES: dict[str, Source] = {
    "HUMAN": "person",
    "LLM_JUDGE": "judge",
    "AI_JUDGE": "judge",
    "CODE": "code",
}
_NUMBERED = re.compile(r"(.+)_([1-9]\d{0,8})")
_REPEATED_IN_SPANS = ("mlflow.traceRequestId", "mlflow.chat.tools", "invocation_params")
_REPEATED_IN_INFO = ("mlflow.traceInputs", "mlflow.traceOutputs", "mlflow.trace.sizeStats")


class _Source(Struct):
    source_type: str = ""
    source_id: str | None = None


class _Serialized(Struct):
    value: str | None = None


class _Value(Struct):
    value: Any = None
    serialized_value: _Serialized | None = None
    error: Any = None


class _Assessment(Struct):
    assessment_name: str = ""
    name: str = ""
    source: _Source | None = None
    feedback: _Value | None = None
    expectation: _Value | None = None
    rationale: str | None = None
    span_id: str | None = None
    create_time: str | None = None
    last_update_time: str | None = None
    valid: bool | None = None


class _Info(Struct):
    trace_id: str = ""
    request_id: str = ""
    state: str | None = None
    status: str | None = None
    trace_metadata: dict[str, Any] | None = None
    request_metadata: dict[str, Any] | None = None
    tags: dict[str, Any] | None = None
    assessments: list[Raw] | None = None


class _Data(Struct):
    spans: list[Raw] | None = None


class _Trace(Struct):
    info: _Info
    data: _Data


class _Status(Struct):
    code: str | int | None = None
    message: str | None = None


class _Context(Struct):
    span_id: str


class _Span(Struct):
    name: str | None = None
    attributes: dict[str, Any] | None = None
    span_id: str | None = None
    parent_span_id: str | None = None
    start_time_unix_nano: Nanoseconds | None = None
    end_time_unix_nano: Nanoseconds | None = None
    status: _Status | None = None
    # Version 2
    context: _Context | None = None
    parent_id: str | None = None
    start_time: Nanoseconds | None = None
    end_time: Nanoseconds | None = None
    status_code: str | None = None
    status_message: str | None = None


_decode_trace = msgspec.json.Decoder(_Trace).decode
_decode_span = msgspec.json.Decoder(_Span, strict=False).decode
_decode_assessment = msgspec.json.Decoder(_Assessment).decode


def recognises(fields: Mapping[str, Raw]) -> bool:
    return "info" in fields and "data" in fields and b'"spans"' in bytes(fields["data"])


def read(document: bytes) -> Iterator[Record]:
    trace = _decode_trace(document)
    info = trace.info
    trace_id = info.trace_id or info.request_id
    if not trace_id:
        raise BadRecordError("the trace has no info.trace_id. Write it with Trace.to_json().")
    # Expectations are gathered from the assessments before the root takes the metadata.
    metadata = {**(info.trace_metadata or info.request_metadata or {}), **(info.tags or {})}
    assess = partial(_read_assessment, trace_id, metadata)
    yield from read_each(f"{trace_id}, assessment", info.assessments or (), assess)
    if not trace.data.spans:
        yield Rejection(f"{trace_id} has no spans. Export it with include_spans=True.")
        return
    records = list(read_each(f"{trace_id}, span", trace.data.spans, partial(_read_span, trace_id)))
    spans = [record for record in records if isinstance(record, Span)]
    _restore_names(spans, is_version_2=not info.trace_id)
    span_ids = {span.span_id for span in spans}
    if root := next((span for span in spans if span.parent_span_id not in span_ids), None):
        _describe_run(root, info, metadata)
    yield from records


def _restore_names(spans: list[Span], *, is_version_2: bool) -> None:
    """Give `refund_1` and `refund_2` their name back.

    MLflow 2, and the first releases of 3, number the spans of a trace that share a name. A tool
    may have such a name of its own, which its function or a model's request then shows.
    """
    numbered: defaultdict[str, dict[int, Span]] = defaultdict(dict)
    for span in spans:
        if found := _NUMBERED.fullmatch(span.name or ""):
            numbered[found[1]][int(found[2])] = span
    if not numbered:
        return
    shown = {
        call.name for span in spans for each in span.output_messages for call in each.tool_calls
    }
    shown |= {str((span.attributes or {}).get("mlflow.spanFunctionName")) for span in spans}
    for name, namesakes in numbered.items():
        is_series = len(namesakes) > 1 and max(namesakes) == len(namesakes)
        if is_series and (is_version_2 or name in shown) and f"{name}_1" not in shown:
            for span in namesakes.values():
                span.name = name


def _describe_run(root: Span, info: _Info, metadata: dict[str, Any]) -> None:
    for key in _REPEATED_IN_INFO:
        metadata.pop(key, None)
    state = info.state or info.status
    if root.status == "ok" and state in ("IN_PROGRESS", "ERROR"):
        root.status = "error" if state == "ERROR" else "open"
    tokens = parsed_object(metadata.get("mlflow.trace.tokenUsage"))
    metadata |= stated_totals(
        input_tokens=tokens.get("input_tokens"),
        cost_usd=parsed_object(metadata.get("mlflow.trace.cost")).get("total_cost"),
    )
    root.attributes = attributes_of(
        {**(root.attributes or {}), **metadata}, agent_version=metadata.get("mlflow.modelId")
    )


def _read_span(trace_id: str, document: Raw) -> Iterator[Span]:
    source = _decode_span(document)
    span_id = _hex_id(source.context.span_id if source.context else source.span_id)
    if span_id is None:
        raise BadRecordError("it has no span_id. Write the trace with Trace.to_json().")
    # Every value is JSON text, unless MLflow cut it short or another SDK wrote it.
    values = {
        key: parsed(value)
        for key, value in (source.attributes or {}).items()
        if key not in _REPEATED_IN_SPANS
    }
    span = Span(
        trace_id,
        span_id,
        _hex_id(source.parent_span_id or source.parent_id),
        _KINDS.get(as_text(values.pop("mlflow.spanType", None)), "other"),
        source.name,
        started_ns=stated(source.start_time_unix_nano, source.start_time),
        ended_ns=stated(source.end_time_unix_nano, source.end_time),
        call_id=as_text(values.pop("tool_call_id", None)),
    )
    status = source.status or _Status(source.status_code, source.status_message)
    if status.code in ("STATUS_CODE_ERROR", "ERROR", 2):
        span.status, span.error = "error", status.message or None
    elif span.started_ns and not span.ended_ns:
        span.status, span.ended_ns = "open", None
    given, returned = values.pop("mlflow.spanInputs", None), values.pop("mlflow.spanOutputs", None)
    chat = values.pop("mlflow.chat.messages", None)
    set_payloads(span, given, returned)
    if span.kind == "model":
        _set_model_call(span, values, chat)
    elif span.kind == "embedding":
        span.model = as_text(first(values | as_object(returned), "mlflow.llm.model", "model"))
    _set_spending(span, values, as_object(returned))
    user_metadata = as_object(structured(values.pop("metadata", None)))
    add_attributes(span, {**values, **user_metadata})
    yield span


def _hex_id(span_id: str | None) -> str | None:
    """The span id in plain hex, as assessments name it. Spans give base64, or add `0x`."""
    if span_id and span_id.endswith("="):
        with suppress(ValueError):
            return base64.b64decode(span_id, validate=True).hex() or None
    return (span_id or "").removeprefix("0x") or None


def _set_model_call(span: Span, values: dict[str, Any], chat: Any) -> None:
    span.model = span.model or as_text(first(values, "mlflow.llm.model", "model"))
    if not span.output_messages and (messages := read_messages(chat)):
        asked = len(messages) - (messages[-1].role == "assistant")
        span.input_messages, span.output_messages = messages[:asked], messages[asked:]
        span.attributes = None  # Nothing is left unread.


def _set_spending(span: Span, values: dict[str, Any], reply: dict[str, Any]) -> None:
    # Version 2 keeps usage only inside the provider's reply.
    replied = usage_in(reply) or as_object(reply.get("llm_output")).get("token_usage")
    if usage := values.pop("mlflow.chat.tokenUsage", None):
        set_usage(span, usage)
    elif replied and span.kind in ("model", "embedding"):
        set_provider_usage(span, replied)
    if cost := values.pop("mlflow.llm.cost", None):
        set_usage(span, {"cost": as_object(cost).get("total_cost")})


def _read_assessment(trace_id: str, metadata: dict[str, Any], document: Raw) -> Iterator[Record]:
    assessment = _decode_assessment(document)
    name = assessment.assessment_name or assessment.name
    if assessment.valid is False:
        return
    if expected := assessment.expectation:
        serialized = expected.serialized_value
        metadata[f"expectations.{name}"] = (
            parsed(serialized.value) if serialized else expected.value
        )
    if assessment.feedback is None:
        return
    if assessment.feedback.error and assessment.feedback.value is None:
        raise BadRecordError(f"the scorer '{name}' failed, so it gave no score. Run it again.")
    source = assessment.source or _Source()
    kind = _SOURCES.get(source.source_type, "unstated")
    # MLflow has one source for reviewers and for the agent's own users.
    is_users = source.source_id and source.source_id == metadata.get("mlflow.trace.user")
    yield score_record(
        "user" if kind == "person" and (is_users or is_users_reaction(name)) else kind,
        run_id=trace_id,
        name=name,
        value=assessment.feedback.value,
        author=source.source_id or "mlflow",
        scored_at=assessment.last_update_time or assessment.create_time,
        comment=assessment.rationale,
        span_id=_hex_id(assessment.span_id),
    )
