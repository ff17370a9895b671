"""Token counts and cost, under the names that providers and tools give them."""

from collections.abc import Mapping
from typing import Any

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Span
from evalhouse.core.values import as_amount, as_count, first, flatten

# Anthropic and Bedrock count these apart from the input.
_READ_APART = ("cache_read_input_tokens", "cacheReadInputTokens")
_WRITTEN_APART = ("cache_creation_input_tokens", "cacheWriteInputTokens")
_NAMES = {
    "input_tokens": ("prompt_tokens", "inputTokens"),
    "output_tokens": ("completion_tokens", "outputTokens"),
    "cache_read_tokens": (
        *_READ_APART,
        "cached_tokens",
        "prompt_tokens_details.cached_tokens",
        "input_tokens_details.cached_tokens",
        "input_token_details.cache_read",
    ),
    "cache_write_tokens": (
        *_WRITTEN_APART,
        "prompt_tokens_details.cache_write_tokens",
        "input_tokens_details.cache_write_tokens",
        "input_token_details.cache_creation",
    ),
    "reasoning_tokens": (
        "completion_tokens_details.reasoning_tokens",
        "output_tokens_details.reasoning_tokens",
        "output_token_details.reasoning",
    ),
    "cost_usd": ("cost", "total_cost"),
}
_FIELDS = {name: field for field, names in _NAMES.items() for name in (field, *names)}


def set_usage(span: Span, usage: Any) -> None:
    """Set the tokens from a usage object whose counts include cached and reasoning tokens."""
    if not isinstance(usage, dict):
        raise BadRecordError("The usage must be an object of token counts.")
    for name, value in flatten(usage).items():
        if field := _FIELDS.get(name):
            number = as_amount(value) if field == "cost_usd" else as_count(value)
            if number is None:
                raise BadRecordError(f"'{name}' of the usage is no count or amount. Correct it.")
            setattr(span, field, number)


def set_provider_usage(span: Span, usage: Any) -> None:
    """Set the tokens from a provider's own reply, which may leave the cache out of the input."""
    set_usage(span, usage)
    is_apart = first(usage, *_READ_APART, *_WRITTEN_APART) is not None
    if is_apart and usage.get("prompt_tokens") is None and span.input_tokens is not None:
        span.input_tokens += _cached(span)


def include_cache(span: Span) -> None:
    """Add the cached tokens to an input count that is too small to include them."""
    if span.input_tokens is not None and span.input_tokens < _cached(span):
        span.input_tokens += _cached(span)


def _cached(span: Span) -> int:
    return (span.cache_read_tokens or 0) + (span.cache_write_tokens or 0)


def set_langfuse_tokens(span: Span, counts: Mapping[str, int]) -> None:
    """Set the tokens from Langfuse's usage details: its buckets, or a provider's dotted names."""
    sent, written = counts.get("input"), counts.get("output")
    if sent is None and written is None:
        set_provider_usage(span, counts)
        return
    # Langfuse counts each token in one bucket only, but some integrations send subsets.
    are_subsets = first(counts, "total", "total_tokens") == (sent or 0) + (written or 0)
    for name, count in counts.items():
        if _repeats_a_bucket(name):
            continue
        added = 0 if are_subsets else count
        if any(word in name for word in ("output", "completion", "reasoning", "thought")):
            written = (written or 0) + added
            if "reasoning" in name or "thought" in name:
                span.reasoning_tokens = count
        elif any(word in name for word in ("input", "prompt", "cache")):
            sent = (sent or 0) + added
            if "creation" in name or "write" in name:
                span.cache_write_tokens = (span.cache_write_tokens or 0) + count
            elif "cache" in name:
                span.cache_read_tokens = (span.cache_read_tokens or 0) + count
    span.input_tokens, span.output_tokens = sent, written
    include_cache(span)


def _repeats_a_bucket(name: str) -> bool:
    """Whether other buckets already count these tokens, as with Anthropic's cache writes by age."""
    is_side = _FIELDS.get(name, name).removesuffix("_tokens") in ("input", "output")
    return is_side or name.startswith("cache_creation.")


def langfuse_cost(details: Mapping[str, Any]) -> float | None:
    """The total of Langfuse's cost details, or else the sum of their parts."""
    total = as_amount(first(details, "total", "total_cost"))
    parts = sum(filter(None, map(as_amount, details.values())))
    return as_amount(parts or None) if total is None else total
