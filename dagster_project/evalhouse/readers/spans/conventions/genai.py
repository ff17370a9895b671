"""OpenTelemetry's GenAI conventions, with the earlier spellings of their names."""

from collections.abc import Callable
from typing import Any

from evalhouse.core.records import Attributes, Span
from evalhouse.core.values import as_count, as_text, identifier, parsed
from evalhouse.readers.payloads import mark_unread
from evalhouse.readers.spans.conventions.content import HIDDEN, read_exchange, read_payloads
from evalhouse.readers.spans.conventions.convention import Convention
from evalhouse.readers.spans.conventions.genai_history import Messages, history_of
from evalhouse.readers.spans.conventions.genai_messages import UNKNOWN, read_instructions

SENT = "gen_ai.input.messages"
RECEIVED = "gen_ai.output.messages"
_INSTRUCTIONS = "gen_ai.system_instructions"
_MCP_METHOD = "mcp.method.name"
_MODEL_OPERATIONS = ("chat", "text_completion", "generate_content", "completion", "acompletion")


def read_conversation(span: Span, attributes: Attributes) -> None:
    """Reads the message attributes. One that cannot be read, being cut short, stays as it is."""
    history = history_of(span.trace_id)
    sent = _take(span, attributes, SENT, history.read_sent)
    received = _take(span, attributes, RECEIVED, history.read_received)
    if (as_count(attributes.get("gen_ai.request.choice.count")) or 1) > 1:
        received = received[:1]
    instructions = as_text(attributes.pop(_INSTRUCTIONS)) if _INSTRUCTIONS in attributes else None
    if instructions and not (sent and sent[0].role == "system"):
        sent = read_instructions(instructions) + sent
    read_exchange(span, sent, received)


def _take(
    span: Span, attributes: Attributes, name: str, read: Callable[[Any], Messages]
) -> Messages:
    """The messages in an attribute, which is removed once all of it is read."""
    if name not in attributes:
        return ()
    messages = read(attributes[name])
    if messages and UNKNOWN not in messages:
        del attributes[name]
        return messages
    left = parsed(attributes[name])
    if messages or (left and not isinstance(left, list) and left not in HIDDEN):
        mark_unread(span, "input" if name == SENT else "output")
    return tuple(each for each in messages if each != UNKNOWN)


def _read_mcp_call(span: Span, attributes: Attributes) -> None:
    """An MCP client's or server's span may name its tool only in `tools/call NAME`."""
    method, _, tool = (span.name or "").partition(" ")
    tool = identifier(attributes.get("mcp.tool.name")) or tool
    if (
        span.kind in ("other", "tool")
        and method == attributes.get(_MCP_METHOD) == "tools/call"
        and tool
    ):
        span.kind, span.name = "tool", tool


def _read_retrieval(span: Span, attributes: Attributes) -> None:
    if span.kind == "retrieval":
        names = ("gen_ai.retrieval.query.text", "gen_ai.retrieval.documents")
        read_payloads(names, span, attributes)


def _read_failure(span: Span, attributes: Attributes) -> None:
    """Mark a span that has an `error.type` as failed, since its status may be left unset."""
    if span.kind != "other" and (error := identifier(attributes.get("error.type"))):
        span.status, span.error = "error", span.error or error


def _read_tool_version(span: Span, attributes: Attributes) -> None:
    for name in ("gen_ai.tool.version", "tool.version"):
        if span.kind == "tool" and name in attributes:
            attributes.setdefault(f"tool_versions.{span.name}", attributes.pop(name))


def _usage(*names: str) -> tuple[str, ...]:
    return tuple(f"gen_ai.usage.{name}" for name in names)


CONVENTION = Convention(
    kinds={
        "gen_ai.operation.name": {
            **dict.fromkeys(_MODEL_OPERATIONS, "model"),
            "execute_tool": "tool",
            "invoke_agent": "agent",
            "invoke_workflow": "agent",
            "retrieval": "retrieval",
            "embeddings": "embedding",
        }
    },
    hints={
        "gen_ai.tool.name": "tool",
        "gen_ai.request.model": "model",
        "gen_ai.response.model": "model",
    },
    fields={
        "model": ("gen_ai.response.model", "gen_ai.request.model"),
        "response_id": ("gen_ai.response.id",),
        "call_id": ("gen_ai.tool.call.id",),
        "input_tokens": _usage("input_tokens", "prompt_tokens"),
        "output_tokens": _usage("output_tokens", "completion_tokens"),
        "cache_read_tokens": _usage(
            "cache_read.input_tokens",
            "cache_read_input_tokens",
            "cache_read_tokens",
            "cached_tokens",
            "cached_input_tokens",
            "input_tokens.cached",
            "details.cache_read_tokens",
            "details.cache_read_input_tokens",
            "details.cached_content_tokens",
        ),
        "cache_write_tokens": _usage(
            "cache_creation.input_tokens",
            "cache_write.input_tokens",
            "cache_creation_input_tokens",
            "cache_write_input_tokens",
            "cache_write_tokens",
            "cache_creation_tokens",
            "input_tokens.cache_write",
            "details.cache_write_tokens",
            "details.cache_creation_input_tokens",
        ),
        "reasoning_tokens": _usage(
            "reasoning.output_tokens",
            "reasoning_tokens",
            "output_tokens.reasoning",
            "details.reasoning_tokens",
            "details.thoughts_tokens",
        ),
        "cost_usd": ("operation.cost", "gen_ai.usage.cost", "gen_ai.cost.total_cost"),
    },
    totals=_usage("total_tokens"),
    tool_names=("gen_ai.tool.name", "mcp.tool.name"),
    payloads=(
        ("gen_ai.tool.call.arguments", "gen_ai.tool.call.result"),
        ("gen_ai.prompt", "gen_ai.completion"),
    ),
    renames={
        "gen_ai.agent.version": "agent_version",
        "gen_ai.prompt.version": "prompt_version",
        "gen_ai.conversation.id": "conversation_id",
        "session.id": "conversation_id",
    },
    fillers={
        (SENT, RECEIVED, _INSTRUCTIONS): read_conversation,
        (_MCP_METHOD,): _read_mcp_call,
        ("gen_ai.retrieval.",): _read_retrieval,
        ("error.type",): _read_failure,
        ("gen_ai.tool.version", "tool.version"): _read_tool_version,
    },
)
