"""OpenInference, the convention of Arize Phoenix and its instrumentors."""

from evalhouse.core.records import Attributes, Message, Role, Span
from evalhouse.core.values import flatten, parsed_object
from evalhouse.readers.payloads import set_documents
from evalhouse.readers.spans.conventions.convention import Convention
from evalhouse.readers.spans.conventions.flattened import chat_messages, take_list

KIND = "openinference.span.kind"
_SENT = "llm.input_messages."
_RECEIVED = "llm.output_messages."
_DOCUMENTS = "retrieval.documents."


def _read_messages(span: Span, attributes: Attributes) -> None:
    sent = take_list(attributes, _SENT, "message.")
    received = take_list(attributes, _RECEIVED, "message.")
    # Chains and agents repeat a part of the conversation, which the model spans hold in full.
    if span.kind == "model":
        span.input_messages = _messages(span, sent, "user")
        span.output_messages = _messages(span, received, "assistant")


def _messages(span: Span, items: list[Attributes], role: Role) -> tuple[Message, ...]:
    for item in items:
        if "content" not in item:
            item["content"] = take_list(item, "contents.", "message_content.") or None
    return chat_messages(span, items, role)


def _read_documents(span: Span, attributes: Attributes) -> None:
    set_documents(span, take_list(attributes, _DOCUMENTS, "document."))


def _lift_metadata(span: Span, attributes: Attributes) -> None:
    """Make the entries of `metadata` attributes. pydantic-ai uses the same name."""
    if metadata := parsed_object(attributes.get("metadata")):
        del attributes["metadata"]
        for name, value in flatten(metadata).items():
            attributes.setdefault(name, value)


CONVENTION = Convention(
    kinds={
        KIND: {
            "LLM": "model",
            "TOOL": "tool",
            "AGENT": "agent",
            "RETRIEVER": "retrieval",
            "GUARDRAIL": "guardrail",
            "EMBEDDING": "embedding",
            "EVALUATOR": "evaluator",
        }
    },
    fields={
        "model": ("llm.model_name", "embedding.model_name"),
        "call_id": ("tool.id", "tool_call.id"),
        "input_tokens": ("llm.token_count.prompt",),
        "output_tokens": ("llm.token_count.completion",),
        "cache_read_tokens": ("llm.token_count.prompt_details.cache_read",),
        "cache_write_tokens": ("llm.token_count.prompt_details.cache_write",),
        "reasoning_tokens": ("llm.token_count.completion_details.reasoning",),
        "cost_usd": ("llm.cost.total",),
    },
    totals=("llm.token_count.total",),
    tool_names=("tool.name",),
    payloads=(("input.value", "output.value"),),
    renames={"llm.prompt_template.version": "prompt_version"},
    wrappers=("metadata.",),
    copies=("input.mime_type", "output.mime_type"),
    fillers={
        (_SENT, _RECEIVED): _read_messages,
        (_DOCUMENTS,): _read_documents,
        ("metadata",): _lift_metadata,
    },
)
