"""The model and tokens of a transcript's turns, where it keeps whole responses."""

from itertools import islice
from typing import Any

from evalhouse.core.records import Span
from evalhouse.core.values import as_object, as_text, first
from evalhouse.readers.messages import read_messages, replies_in
from evalhouse.readers.usage import set_provider_usage, usage_in


def with_saved_usage(spans: list[Span], items: list[Any]) -> list[Span]:
    """The transcript's spans, with one model call for each response among its `items`.

    A response in which the provider ran a tool reads as several turns, which are one call.
    """
    replies = replies_in(items)
    turns = [span for span in spans if span.kind == "model"]
    lengths = [1] * len(replies) if len(replies) == len(turns) else [*map(_turn_count, replies)]
    if sum(lengths) != len(turns):
        return spans
    remaining, continued = iter(turns), set()
    for reply, length in zip(replies, lengths, strict=True):
        if not length:
            continue
        turn, *rest = islice(remaining, length)
        for later in rest:
            turn.output_messages += later.output_messages
            continued.add(later.span_id)
        noted = as_object(reply.get("response_metadata"))  # LangChain's
        if isinstance(usage := usage_in(reply) or first(noted, "token_usage", "usage"), dict):
            set_provider_usage(turn, usage)
            turn.model = as_text(reply.get("model") or first(noted, "model_name", "model"))
    return [span for span in spans if span.span_id not in continued] if continued else spans


def _turn_count(reply: Any) -> int:
    return sum(message.role == "assistant" for message in read_messages(reply))
