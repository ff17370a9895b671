"""A transcript's spans in the form that lets other files add to their run."""

from evalhouse.core.records import Message, Span

_TICK_NS = 1000


def loosened(spans: list[Span], trace_id: str) -> list[Span]:
    """The spans of one transcript as those of a trace, with its messages on its model calls.

    A call holds the messages since the call before it. It holds all earlier ones too where only
    they tell its place: if it has no time, or if a message is said again.
    """
    root, *steps = spans
    messages, root.input_messages = root.input_messages, ()
    replies = (n for n, message in enumerate(messages) if message.role == "assistant")
    said: set[Message] = set()
    start = 0
    for call in (step for step in steps if step.output_messages):
        ends = [next(replies) for each in call.output_messages if each.role == "assistant"]
        new = messages[start : ends[-1] + 1]
        is_placed = call.started_ns and said.isdisjoint(new)
        call.input_messages = messages[start if is_placed else 0 : ends[0]]
        said.update(new)
        start = ends[-1] + 1
    _keep_order(spans)
    for span in spans:
        span.trace_id = trace_id
    return spans


def renamed(spans: list[Span], root_id: str, parent_id: str | None) -> list[Span]:
    """Give a transcript's spans ids that no other transcript of the run has."""
    root, *steps = spans
    root.span_id, root.parent_span_id = root_id, parent_id
    for step in steps:
        step.span_id, step.parent_span_id = f"{root_id}/{step.span_id}", root_id
    return spans


def awaited_agent(trace_id: str, span_id: str, parent_id: str) -> tuple[Span, Span]:
    """Stand-ins for an agent's span that another file holds.

    The first leaves the run incomplete until the real span replaces it. The second is a fragment,
    which hangs the real span under its parent.
    """
    stand_in = Span(trace_id, span_id, parent_id, "agent", status="open")
    return stand_in, Span(trace_id, span_id, parent_id, part="parent")


def _keep_order(spans: list[Span]) -> None:
    """Loose spans are sorted by their starts, so make each later than the one before."""
    latest = 0
    for span in spans:
        if span.started_ns:
            latest = span.started_ns = max(span.started_ns, latest + _TICK_NS)
            span.ended_ns = span.ended_ns and max(span.ended_ns, latest)
