"""A run that `evalhouse run` wrote with the spans that its agent exported."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Span
from evalhouse.core.values import Json
from evalhouse.readers.runs.fields import decode
from evalhouse.readers.runs.whole_run import build_run

KEY = "received"


class ReceivedSpans(msgspec.Struct):
    """What stands under `KEY`, beside the keys of the run format."""

    spans: list[Span]
    is_whole: bool


class _Line(msgspec.Struct):
    received: ReceivedSpans


def recognises(keys: Mapping[str, Raw]) -> bool:
    return KEY in keys and "run_id" in keys and bytes(keys[KEY])[:9] == b'{"spans":'


def as_json(spans: Sequence[Span], is_whole: bool) -> Json:
    """The value of `KEY`, without the fields that are empty."""
    plain = msgspec.to_builtins(spans)
    stated = [{k: v for k, v in span.items() if v not in (None, ())} for span in plain]
    return {"spans": stated, "is_whole": is_whole}


def read(data: bytes) -> Iterator[Span]:
    """The spans as one trace, under a root that holds the run's own fields and its answer."""
    received = msgspec.json.decode(data, type=_Line).received
    run = build_run({key: value for key, value in decode(data).items() if key != KEY})
    root, *own = run.spans
    if not run.run_id:
        raise BadRecordError("The run has no id. Give it a run_id.")
    if root.started_ns and root.latency_ms is not None and not root.ended_ns:
        root.ended_ns = root.started_ns + round(root.latency_ms * 1e6)
    # As an agent's span, it would make a sub-agent of the agent.
    yield replace(root, trace_id=run.run_id, kind="other", name="evalhouse call")
    shown = set(tool_names(received.spans))
    steps = [*received.spans, *(s for s in own if s.kind == "tool" and s.name not in shown)]
    if not received.is_whole:
        steps.append(Span("", "missing", name="spans that did not arrive", status="open"))
    for span in steps:
        parent = span.parent_span_id if span.part else span.parent_span_id or root.span_id
        yield replace(span, trace_id=run.run_id, parent_span_id=parent)


def tool_names(spans: Sequence[Span]) -> Iterator[str | None]:
    """The tools that the spans ran or asked for."""
    for span in spans:
        if span.kind == "tool":
            yield span.name
        yield from (call.name for message in span.output_messages for call in message.tool_calls)
