"""Token counts and cost, under the names that providers and tools give them."""

from collections.abc import Mapping
from typing import Any

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Span
from evalhouse.core.values import as_amount, as_count, first, flatten

# Anthropic and Bedrock count these apart from the input.
_READ_APART = ("cache_read_input_tokens", "cacheReadInputTokens")
_WRITTEN_APART = ("cache_creation_input_tokens", "cacheWriteInputTokens")


def _gemini(name: str) -> tuple[str, str]:
    """A count's name in Gemini's Python client, and in its REST API."""
    head, *rest = f"{name}_token_count".split("_")
    return f"{name}_token_count", head + "".join(map(str.title, rest))


_TOTALS = ("total_tokens", "totalTokens", *_gemini("total"))
# Gemini counts these apart from the input and the output.
_TOOL_PROMPT, _THOUGHTS = _gemini("tool_use_prompt"), _gemini("thoughts")
_NAMES = {
    "input_tokens": ("prompt_tokens", "inputTokens", *_gemini("prompt")),
    "output_tokens": ("completion_tokens", "outputTokens", *_gemini("candidates")),
    "cache_read_tokens": (
        *_READ_APART,
        *_gemini("cached_content"),
        "cached_tokens",
        "cachedInputTokens",
        "prompt_cache_hit_tokens",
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
        *_THOUGHTS,
        "reasoningTokens",
        "completion_tokens_details.reasoning_tokens",
        "output_tokens_details.reasoning_tokens",
        "output_token_details.reasoning",
    ),
    "cost_usd": ("cost", "total_cost"),
}
_FIELDS = {name: field for field, names in _NAMES.items() for name in (field, *names)}


def set_usage(span: Span, usage: Any) -> None:
    """Set the tokens from a usage object whose counts include cached and reasoning tokens."""
    _set_counts(span, usage)
    _complete(span, usage)


def _set_counts(span: Span, usage: Any) -> None:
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
    _set_counts(span, usage)
    is_apart = first(usage, *_READ_APART, *_WRITTEN_APART) is not None
    if is_apart and usage.get("prompt_tokens") is None and span.input_tokens is not None:
        span.input_tokens += _cached(span)
    _complete(span, usage)


def _complete(span: Span, usage: Mapping[str, Any]) -> None:
    if span.input_tokens is not None:
        span.input_tokens += as_count(first(usage, *_TOOL_PROMPT)) or 0
    total = as_count(first(usage, *_TOTALS))
    if total is None and (thoughts := as_count(first(usage, *_THOUGHTS))):
        span.output_tokens = (span.output_tokens or 0) + thoughts
    include_parts(span, total)


def include_parts(span: Span, total: int | None = None) -> None:
    """Make the input include the cached tokens, and the output the reasoning.

    A count that is smaller than its part leaves that out. What a stated `total` holds beyond both
    counts is the cache if it is just as much, and otherwise thinking, which is billed as output.
    """
    if span.input_tokens is None:
        return
    cached = _cached(span)
    unlisted = (total or 0) - span.input_tokens - (span.output_tokens or 0)
    if span.input_tokens < cached or unlisted == cached != span.reasoning_tokens:
        span.input_tokens += cached
        unlisted -= cached
    if unlisted > 0:
        span.output_tokens = (span.output_tokens or 0) + unlisted
        span.reasoning_tokens = span.reasoning_tokens or unlisted
    elif not total and (span.reasoning_tokens or 0) > (span.output_tokens or 0):
        span.output_tokens = (span.output_tokens or 0) + (span.reasoning_tokens or 0)


def _cached(span: Span) -> int:
    return (span.cache_read_tokens or 0) + (span.cache_write_tokens or 0)


def set_langfuse_tokens(span: Span, counts: Mapping[str, int]) -> None:
    """Set the tokens from Langfuse's usage details: its buckets, or a provider's dotted names."""
    sent, written = counts.get("input"), counts.get("output")
    if sent is None and written is None:
        set_provider_usage(span, counts)
        return
    # Langfuse counts each token in one bucket only, but some integrations send subsets.
    total = first(counts, "total", *_TOTALS)
    are_subsets = total == (sent or 0) + (written or 0)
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
        elif total and name not in ("total", *_TOTALS):
            total -= added  # Langfuse's total also sums what is no token, such as seconds of audio.
    span.input_tokens, span.output_tokens = sent, written
    include_parts(span, total)


def _repeats_a_bucket(name: str) -> bool:
    """Whether other buckets already count these tokens, as with Anthropic's cache writes by age."""
    is_side = _FIELDS.get(name, name).removesuffix("_tokens") in ("input", "output")
    return is_side or name.startswith("cache_creation.")


def langfuse_cost(details: Mapping[str, Any]) -> float | None:
    """The total of Langfuse's cost details, or else the sum of their parts."""
    total = as_amount(first(details, "total", "total_cost"))
    parts = sum(filter(None, map(as_amount, details.values())))
    return as_amount(parts or None) if total is None else total


def usage_in(response: Mapping[str, Any]) -> Any:
    """The usage object of a provider's response."""
    return first(response, "usage", "usageMetadata", "usage_metadata")
