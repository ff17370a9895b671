"""The `ai.*` attributes of the Vercel AI SDK."""

from typing import Any

from evalhouse.core.records import Attributes, Span
from evalhouse.core.values import parsed
from evalhouse.readers.messages import read_messages
from evalhouse.readers.spans.conventions.content import read_exchange
from evalhouse.readers.spans.conventions.convention import Convention

_TEXT = "ai.response.text"
_OBJECT = "ai.response.object"
_CALLS = "ai.response.toolCalls"
_RESULT = "ai.toolCall.result"
# Each function has a span of its own around those of its model calls and tools.
_FUNCTIONS = {
    "ai.generateText": "doGenerate",
    "ai.generateObject": "doGenerate",
    "ai.streamText": "doStream",
    "ai.streamObject": "doStream",
}


def _read_messages(span: Span, attributes: Attributes) -> None:
    turns = parsed(attributes.get("ai.prompt.messages"))
    if sent := read_messages(_with_bare_results(turns)):
        del attributes["ai.prompt.messages"]
    text = attributes.pop(_TEXT, None) or attributes.pop(_OBJECT, None)
    calls = parsed(attributes.pop(_CALLS, None))
    reply = {"role": "assistant", "content": text, "tool_calls": calls}
    read_exchange(span, sent, read_messages(reply) if text or calls else ())


def _with_bare_results(turns: Any) -> Any:
    """The turns with each result out of its `{"type", "value"}`, whose type tells a failure."""
    for turn in turns if isinstance(turns, list) else ():
        match turn:
            case {"role": "tool", "content": [*parts]}:
                for part in parts:
                    match part:
                        case {"output": {"type": str(kind), "value": value}}:
                            part.update(output=value, is_error=kind.startswith("error"))
    return turns


def _decode_result(span: Span, attributes: Attributes) -> None:
    if isinstance(text := parsed(attributes.get(_RESULT)), str):
        attributes[_RESULT] = text


CONVENTION = Convention(
    kinds={
        "ai.operationId": {
            **dict.fromkeys(_FUNCTIONS, "agent"),
            **dict.fromkeys(map(".".join, _FUNCTIONS.items()), "model"),
            "ai.toolCall": "tool",
            "ai.embed.doEmbed": "embedding",
            "ai.embedMany.doEmbed": "embedding",
        }
    },
    fields={
        "model": ("ai.response.model", "ai.model.id"),
        "response_id": ("ai.response.id",),
        "call_id": ("ai.toolCall.id",),
        "input_tokens": ("ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens"),
        "output_tokens": ("ai.usage.outputTokens", "ai.usage.completionTokens"),
        "cache_read_tokens": (
            "ai.usage.inputTokenDetails.cacheReadTokens",
            "ai.usage.cachedInputTokens",
        ),
        "cache_write_tokens": ("ai.usage.inputTokenDetails.cacheWriteTokens",),
        "reasoning_tokens": (
            "ai.usage.outputTokenDetails.reasoningTokens",
            "ai.usage.reasoningTokens",
        ),
    },
    totals=("ai.usage.totalTokens",),
    tool_names=("ai.toolCall.name",),
    payloads=(("ai.toolCall.args", _RESULT), ("ai.prompt", _TEXT)),
    wrappers=("ai.telemetry.metadata.",),
    copies=("ai.response.reasoning",),
    fillers={
        ("ai.prompt.messages", _TEXT, _OBJECT, _CALLS): _read_messages,
        (_RESULT,): _decode_result,
    },
)
