"""What one call's spans show of those that have not arrived. A span is exported when it ends."""

from collections.abc import Sequence

from evalhouse.core.records import Span

_HTTP_METHOD = ("http.request.method", "http.method")


def has_gap(spans: Sequence[Span], call_id: str) -> bool:
    """Whether a span is plainly missing. `call_id` is the parent that the agent was given."""
    steps = [span for span in spans if not span.part]
    known = {None, call_id, *(span.span_id for span in steps)}
    tops = [span for span in steps if span.parent_span_id in (None, call_id)]
    # Some exporters filter out plumbing, so a step may be an orphan within a span that has ended.
    orphans = (span for span in steps if span.parent_span_id not in known)
    if not all(any(_encloses(top, span) for top in tops) for span in orphans):
        return True
    # With nothing around the model calls, the last one must not be waiting for a tool.
    models = (span for span in tops if span.kind == "model")
    last = max(models, key=lambda span: span.started_ns or 0, default=None)
    return last is not None and any(message.tool_calls for message in last.output_messages)


def has_server_span(spans: Sequence[Span], call_id: str) -> bool:
    """Whether the span of the HTTP request is there, which ends after all the others."""
    return any(
        span.parent_span_id == call_id and key in (span.attributes or {})
        for span in spans
        for key in _HTTP_METHOD
    )


def lacks_messages(spans: Sequence[Span]) -> bool:
    """Whether no model call has its messages, which some instrumentors send later, as logs."""
    has_model = any(span.kind == "model" for span in spans)
    return has_model and not any(span.input_messages or span.output_messages for span in spans)


def _encloses(outer: Span, inner: Span) -> bool:
    is_container = outer.kind in ("agent", "other")
    return is_container and (
        (outer.started_ns or 0) <= (inner.started_ns or 0) <= (outer.ended_ns or 0)
    )
