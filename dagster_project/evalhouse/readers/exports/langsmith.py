"""LangSmith runs, the `post` and `patch` batches that its SDK sends, and feedback."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Record, Span, SpanKind
from evalhouse.core.values import Amount, Count, as_object, as_text, epoch_ns, first, parsed, stated
from evalhouse.readers.exports.metadata import add_attributes
from evalhouse.readers.misplaced import table_kind
from evalhouse.readers.parts import first_object, read_each
from evalhouse.readers.payloads import set_payloads
from evalhouse.readers.scores import Source, score_record
from evalhouse.readers.usage import include_parts, set_provider_usage, set_usage, usage_in

_KINDS: dict[str, SpanKind] = {
    "llm": "model",
    "tool": "tool",
    "retriever": "retrieval",
    "embedding": "embedding",
}
_SOURCES: dict[str, Source] = {"app": "person", "model": "judge", "auto_eval": "judge"}
_BATCHES = ("post", "patch", "runs")
_JSON_COLUMNS = (
    "inputs",
    "outputs",
    "extra",
    "metadata",
    "tags",
    "parent_run_ids",
    "feedback_source",
)
_UUID_LENGTH = 36

# The JavaScript SDK writes milliseconds since 1970.
_Time = str | Annotated[float, Meta(ge=0, le=9e12)] | None


class _Extra(Struct):
    metadata: dict[str, Any] | None = None
    tool_call_id: str | None = None


class _FeedbackSource(Struct):
    type: str = "api"
    user_id: str | None = None
    user_name: str | None = None


class _Item(Struct):
    """A run, a piece of feedback, or a batch of runs."""

    id: str = ""
    trace_id: str | None = None
    parent_run_id: str | None = None
    parent_run_ids: list[str] | None = None
    dotted_order: str | None = None
    name: str | None = None
    run_type: str | None = None
    start_time: _Time = None
    end_time: _Time = None
    error: str | None = None
    inputs: Any = None
    outputs: Any = None
    extra: _Extra | None = None
    metadata: dict[str, Any] | None = None
    tags: list[str] | None = None
    session_name: str | None = None
    reference_example_id: str | None = None
    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    total_tokens: Count | None = None
    total_cost: Amount | None = None
    child_runs: list[Raw] | None = None

    key: str | None = None
    run_id: str | None = None
    score: Any = None
    value: Any = None
    comment: str | None = None
    feedback_source: _FeedbackSource | None = None
    created_at: str | None = None
    modified_at: str | None = None

    post: list[Raw] | None = None
    patch: list[Raw] | None = None
    runs: list[Raw] | None = None


_decode_item = msgspec.json.Decoder(_Item, strict=False).decode


def _decode(document: bytes | Raw) -> _Item:
    """The item. A bulk export has its lists and objects as JSON text."""
    with suppress(msgspec.ValidationError):
        item = _decode_item(document)
        if not (isinstance(item.inputs, str) or isinstance(item.outputs, str)):
            return item
    row = msgspec.json.decode(document, type=dict[str, Any])
    decoded = {name: parsed(row[name]) or None for name in _JSON_COLUMNS if name in row}
    return _decode_item(msgspec.json.encode(row | decoded))


def recognises(fields: Mapping[str, Raw]) -> bool:
    if "key" in fields and "run_id" in fields:
        return ("feedback_source" in fields or "score" in fields) and not table_kind(fields)
    return _is_run(fields) or any(_is_run(first_object(fields.get(key)) or {}) for key in _BATCHES)


def holds_scores(fields: Mapping[str, Raw]) -> bool:
    """Whether the row is beyond doubt LangSmith's feedback, and not of a user's own table."""
    return "feedback_source" in fields and "key" in fields and recognises(fields)


def _is_run(fields: Mapping[str, Raw]) -> bool:
    is_typed = "run_type" in fields and "messages" not in fields
    return "id" in fields and (is_typed or "dotted_order" in fields)


def read(document: bytes | Raw) -> Iterator[Record]:
    item = _decode(document)
    if item.key is not None:
        yield _feedback(item, item.key)
    elif item.post is None and item.patch is None and item.runs is None:
        span = _span(item)
        if span.ended_ns is None and span.status == "ok" and not item.outputs:
            span.status = "open"
        yield span
        if item.child_runs:
            yield from read_each("child run", item.child_runs, read)
    else:
        yield from read_each("run", item.post or item.runs or (), read)
        yield from read_each("patch", item.patch or (), _read_patch)


def _read_patch(document: Raw) -> Iterator[Span]:
    patch = _decode(document)
    span = _span(patch)
    given = [name for name in ("inputs", "outputs", "error", "extra") if getattr(patch, name)]
    span.part = " ".join(["patch", str(span.ended_ns or 0), *given])
    # A patch repeats the prompt of its post, and a fragment's messages are added to the span's.
    span.input_messages = ()
    yield span


def _span(run: _Item) -> Span:
    if not run.id:
        raise BadRecordError("the run has no id. Export runs with all of their fields.")
    path = (
        [step[-_UUID_LENGTH:] for step in run.dotted_order.split(".")] if run.dotted_order else []
    )
    ancestors = path[:-1] or run.parent_run_ids or []
    parent_id = run.parent_run_id or (ancestors[-1] if ancestors else None)
    if parent_id and not (run.trace_id or ancestors):
        raise BadRecordError(f"the run {run.id} has no trace_id. Export runs with that field.")
    extra = run.extra or _Extra()
    metadata = extra.metadata or run.metadata or {}
    outputs = as_object(run.outputs)
    span = Span(
        run.trace_id or (ancestors[0] if ancestors else run.id),
        run.id,
        parent_id,
        _kind(run, outputs, metadata),
        run.name,
        "error" if run.error else "ok",
        run.error or None,
        _epoch_ns(run.start_time),
        _epoch_ns(run.end_time),
        call_id=extra.tool_call_id,
    )
    returned = outputs["output"] if outputs.keys() == {"output"} else run.outputs or None
    set_payloads(span, run.inputs, returned)
    if span.kind in ("model", "embedding"):
        _set_model_call(span, outputs, metadata)
    elif run.run_type is None and parent_id is not None:
        span.output = as_text(returned)
    # The server writes 0 where it counted nothing.
    span.input_tokens = stated(span.input_tokens, run.prompt_tokens or None)
    span.output_tokens = stated(span.output_tokens, run.completion_tokens or None)
    include_parts(span, run.total_tokens)
    span.cost_usd = run.total_cost or span.cost_usd
    add_attributes(
        span,
        {**metadata, "usage_metadata": None},
        task_id=run.reference_example_id,
        prompt_version=metadata.get("lc_hub_commit_hash"),
        project=run.session_name,
        tags=run.tags,
    )
    return span


def _kind(run: _Item, outputs: dict[str, Any], metadata: dict[str, Any]) -> SpanKind:
    # `evaluate` traces each evaluator, and says which run and example it was given.
    if "reference_run_id" in metadata and "reference_example_id" in metadata:
        return "evaluator"
    if run.run_type is not None:
        return _KINDS.get(run.run_type.lower(), "other")
    # Older SDKs leave the type out of a patch, and only a model call returns these.
    return "model" if "generations" in outputs or "choices" in outputs else "other"


def _epoch_ns(time: _Time) -> int | None:
    return round(time * 1000) * 1000 if isinstance(time, float) else epoch_ns(time)


def _set_model_call(span: Span, outputs: dict[str, Any], metadata: dict[str, Any]) -> None:
    match outputs.get("generations"):
        case [[{"message": dict(message)}, *_], *_] | [{"message": dict(message)}, *_]:
            reply = as_object(message.get("kwargs", message))
        case _:
            reply = {}
    provider = as_object(reply.get("response_metadata")) or as_object(outputs.get("llm_output"))
    model = first(provider, "model_name", "model") or span.model or metadata.get("ls_model_name")
    span.model = as_text(model)
    span.response_id = as_text(provider.get("id")) or span.response_id
    usage = (
        outputs.get("usage_metadata")
        or reply.get("usage_metadata")
        or metadata.get("usage_metadata")
    )
    if usage:
        set_usage(span, usage)
    elif usage := usage_in(outputs) or first(provider, "token_usage", "usage"):
        set_provider_usage(span, usage)


def _feedback(item: _Item, key: str) -> Record:
    source = item.feedback_source or _FeedbackSource()
    run_id = item.trace_id or item.run_id
    return score_record(
        _SOURCES.get(source.type, "unstated"),
        run_id=run_id,
        name=key,
        value=item.value if item.score is None else item.score,
        author=(source.type == "app" and (source.user_name or source.user_id)) or "langsmith",
        scored_at=item.modified_at or item.created_at,
        comment=item.comment,
        span_id=None if item.run_id == run_id else item.run_id,
    )
