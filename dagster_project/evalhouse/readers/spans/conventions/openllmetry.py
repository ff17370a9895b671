"""OpenLLMetry (Traceloop): its decorators, and the numbered messages of its earlier versions."""

from evalhouse.core.records import Attributes, GuardrailAction, Message, Role, Span
from evalhouse.core.values import identifier, parsed
from evalhouse.readers.spans.conventions.content import read_exchange
from evalhouse.readers.spans.conventions.convention import Convention
from evalhouse.readers.spans.conventions.flattened import chat_messages, take_list

_SENT = "gen_ai.prompt."
_RECEIVED = "gen_ai.completion."
_OUTPUT = "traceloop.entity.output"
_LANGCHAIN_OUTPUTS = ({"output", "kwargs"}, {"outputs", "kwargs"})
# A failed guard need not stop the run: that is up to the application.
_GUARDRAIL_ACTIONS: dict[str | None, GuardrailAction] = {"PASSED": "allow", "FAILED": "flag"}


def _read_messages(span: Span, attributes: Attributes) -> None:
    sent = _take_messages(span, attributes, _SENT, "user")
    read_exchange(span, sent, _take_messages(span, attributes, _RECEIVED, "assistant"))


def _take_messages(
    span: Span, attributes: Attributes, prefix: str, role: Role
) -> tuple[Message, ...]:
    items = take_list(attributes, prefix)
    for item in items:
        content = item.get("content")
        if isinstance(content, str) and content.startswith("[{") and item.get("role") != "tool":
            blocks = parsed(content)
            if all(isinstance(block, dict) and "type" in block for block in blocks):
                item["content"] = blocks
    return chat_messages(span, items, role)


def _decode_output(span: Span, attributes: Attributes) -> None:
    """Decode the output, which is JSON even for text. LangChain's comes beside its `kwargs`."""
    output = parsed(attributes.get(_OUTPUT))
    if isinstance(output, str):
        attributes[_OUTPUT] = output
    elif isinstance(output, dict) and output.keys() in _LANGCHAIN_OUTPUTS:
        attributes[_OUTPUT] = output.get("output", output.get("outputs"))


def _read_version(span: Span, attributes: Attributes) -> None:
    name = {"tool": f"tool_versions.{span.name}", "agent": "agent_version"}.get(span.kind)
    if name and f"traceloop.association.properties.{name}" not in attributes:
        attributes.setdefault(name, attributes.pop("traceloop.entity.version", None))


def _read_guardrail(span: Span, attributes: Attributes) -> None:
    if span.kind == "other":
        span.kind = "guardrail"
        span.name = identifier(attributes.pop("gen_ai.guardrail.name", None)) or span.name
        status = identifier(attributes.get("gen_ai.guardrail.status"))
        span.guardrail_action = _GUARDRAIL_ACTIONS.get(status)


def _read_handoff(span: Span, attributes: Attributes) -> None:
    if span.kind in ("other", "tool"):
        span.kind = "handoff"
        span.name = identifier(attributes.pop("gen_ai.handoff.to_agent", None)) or span.name


CONVENTION = Convention(
    kinds={
        "traceloop.span.kind": {"tool": "tool", "agent": "agent", "workflow": "agent"},
        "llm.request.type": {"chat": "model", "completion": "model", "embedding": "embedding"},
    },
    fields={"reasoning_tokens": ("llm.usage.reasoning_tokens",)},
    totals=("llm.usage.total_tokens",),
    tool_names=("traceloop.entity.name",),
    payloads=(("traceloop.entity.input", _OUTPUT),),
    renames={"traceloop.prompt.version": "prompt_version"},
    wrappers=("traceloop.association.properties.",),
    fillers={
        (_SENT, _RECEIVED): _read_messages,
        (_OUTPUT,): _decode_output,
        ("traceloop.entity.version",): _read_version,
        ("gen_ai.guardrail.name", "gen_ai.guardrail.status"): _read_guardrail,
        ("gen_ai.handoff.to_agent",): _read_handoff,
    },
)
