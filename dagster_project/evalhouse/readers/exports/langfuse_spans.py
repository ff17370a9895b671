"""Langfuse traces and observations as spans.

A trace's own record is missing from newer exports, so no observation hangs under it. It stands
beside the root observation, and a run is whole with or without it.
"""

from typing import Any

from msgspec import Struct

from evalhouse.core.records import Attributes, Span
from evalhouse.core.values import (
    Amount,
    Count,
    as_object,
    as_text,
    epoch_ns,
    first,
    flatten,
    structured,
)
from evalhouse.readers.exports.metadata import add_attributes, stated_totals
from evalhouse.readers.payloads import set_payloads, tool_step
from evalhouse.readers.progress import read_progress
from evalhouse.readers.spans.conventions import openinference
from evalhouse.readers.spans.conventions.crewai import rename_own_task_id
from evalhouse.readers.spans.conventions.langfuse import EXPERIMENT_KINDS, KINDS
from evalhouse.readers.usage import langfuse_cost, set_langfuse_tokens

_TOOL_NAME_KEYS = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name")
_CALL_ID_KEYS = ("gen_ai.tool.call.id", "ai.toolCall.id", "tool.id", "tool_call_id")
# Langfuse keeps the OpenTelemetry attributes from which it took a span's input and output.
_REPEATED_CONTENT = (
    "input.value", "output.value", "llm.input_messages", "llm.output_messages", "llm.tools",
    "llm.invocation_parameters", "gen_ai.input.", "gen_ai.output.messages", "gen_ai.prompt",
    "gen_ai.completion", "gen_ai.system_instructions", "gen_ai.tool.definitions",
    "gen_ai.tool.call.arguments", "gen_ai.tool.call.result", "ai.prompt", "ai.response.text",
    "gcp.vertex.agent.llm_", "traceloop.entity.input", "traceloop.entity.output",
    "pydantic_ai.all_messages", "all_messages_events", "model_request_parameters",
    "logfire.json_schema", "langfuse.observation.input", "langfuse.observation.output",
    "langfuse.trace.input", "langfuse.trace.output",
)  # fmt: skip
_USER_PREFIXES = ("langsmith.metadata.", "ai.telemetry.metadata.", "langfuse.trace.metadata.")


class _Described(Struct, kw_only=True):
    id: str
    name: str | None = None
    input: Any = None
    output: Any = None
    metadata: Any = None
    session_id: str | None = None
    user_id: str | None = None
    version: str | None = None
    release: str | None = None
    environment: str | None = None
    tags: Any = None
    total_cost: Amount | None = None


class Trace(_Described, kw_only=True):
    timestamp: str | None = None


class _LegacyUsage(Struct):
    input: Count | None = None
    output: Count | None = None
    unit: str | None = None


class Observation(_Described, kw_only=True):
    trace_id: str
    type: str
    parent_observation_id: str | None = None
    is_root_observation: bool = False
    start_time: str | None = None
    end_time: str | None = None
    level: str | None = None
    status_message: str | None = None
    model: str | None = None
    provided_model_name: str | None = None
    model_parameters: Any = None
    usage_details: dict[str, Count | None] = {}
    usage: _LegacyUsage | None = None
    cost_details: dict[str, Amount | None] = {}
    calculated_total_cost: Amount | None = None
    prompt_name: str | None = None
    prompt_version: int | str | None = None


def trace_span(trace: Trace) -> Span:
    # Some integrations give the root observation the id of its trace.
    span = Span(trace.id, f"trace:{trace.id}", name=trace.name)
    span.started_ns = epoch_ns(trace.timestamp)
    set_payloads(span, structured(trace.input), structured(trace.output))
    metadata, span.resource = _split_metadata(trace.metadata)
    metadata |= stated_totals(cost_usd=trace.total_cost)
    _describe(span, trace, metadata, is_root=True, total_cost=trace.total_cost)
    return span


def observation_span(source: Observation) -> Span:
    metadata, resource = _split_metadata(source.metadata)
    given, returned = structured(source.input), structured(source.output)
    span = Span(
        source.trace_id,
        source.id,
        None if source.is_root_observation else source.parent_observation_id,
        started_ns=epoch_ns(source.start_time),
        ended_ns=epoch_ns(source.end_time),
        resource=resource,
    )
    _classify(span, source, metadata, returned)
    if source.level == "ERROR":
        span.status, span.error = "error", source.status_message
    elif span.ended_ns is None and returned is None and source.type.upper() != "EVENT":
        span.status = "open"
    if source.type.lower() in ("generation", "embedding"):
        span.model = source.model or source.provided_model_name
    if span.kind == "model" and isinstance(given, list):
        given = [item for item in given if not _is_tool_definition(item)]
    set_payloads(span, given, returned)
    _set_tokens(span, source)
    span.cost_usd = _cost(source)
    _describe(
        span,
        source,
        {"model_parameters": source.model_parameters, **metadata},
        is_root=span.parent_span_id is None,
        prompt_name=source.prompt_name,
        prompt_version=as_text(source.prompt_version),
    )
    return span


def _classify(span: Span, source: Observation, metadata: Attributes, returned: Any) -> None:
    span.kind, span.name = KINDS.get(source.type.lower(), "other"), source.name
    tool_name = as_text(first(metadata, *_TOOL_NAME_KEYS))
    reply = as_object(returned)
    # Before Langfuse had a type for tools they were plain spans.
    stated = metadata.get(openinference.KIND)
    is_tool = tool_name or (reply.get("tool_call_id") and reply.get("name") == source.name)
    if span.kind == "other" and (stated == "TOOL" or (is_tool and stated in (None, "CHAIN"))):
        span.kind = "tool"
    elif stated in ("EMBEDDING", "EVALUATOR"):
        span.kind = KINDS[stated.lower()]
    elif span.kind == "other":
        span.kind = EXPERIMENT_KINDS.get(source.name, "other")
    if span.kind == "tool":
        span.kind, span.name = tool_step(tool_name or source.name)
        span.call_id = as_text(first(metadata, *_CALL_ID_KEYS))
    if span.kind in ("tool", "model"):
        read_progress(span, source.name)


def _is_tool_definition(item: Any) -> bool:
    """Whether the item is a tool on offer, which the LangChain handler adds to the prompt."""
    fields = as_object(item)
    return (
        fields.get("role") == "tool"
        and "tool_call_id" not in fields
        and not as_object(fields.get("content")).keys().isdisjoint(("function", "description"))
    )


def _split_metadata(value: Any) -> tuple[Attributes, Attributes | None]:
    """The attributes of the span and those of its resource. What the user set comes first."""
    wrapped = as_object(value).copy()
    for key in ("attributes", "resourceAttributes", "scope"):
        wrapped[key] = structured(wrapped.get(key))
    if isinstance(attributes := wrapped["attributes"], dict):
        rename_own_task_id(attributes)
    own: Attributes = {}
    resource: Attributes = {}
    for key, item in flatten(wrapped).items():
        if key.startswith("resourceAttributes."):
            resource[key.removeprefix("resourceAttributes.")] = item
        elif not key.startswith("attributes."):
            own[key] = item
        elif not (key := key.removeprefix("attributes.")).startswith(_REPEATED_CONTENT):
            if key == "metadata":
                own = {**flatten(as_object(structured(item))), **own}
            else:
                name = key.partition("metadata.")[2] if key.startswith(_USER_PREFIXES) else key
                own.setdefault(name, item)
    return own, resource or None


def _describe(
    span: Span, source: _Described, metadata: Attributes, *, is_root: bool, **fields: Any
) -> None:
    add_attributes(
        span,
        {"langfuse.environment": source.environment, **metadata},
        # Below the root, `version` is that of one step.
        agent_version=(source.version or source.release) if is_root else None,
        version=source.version,
        release=source.release,
        conversation_id=source.session_id,
        user_id=source.user_id,
        tags=source.tags,
        **fields,
    )


def _set_tokens(span: Span, source: Observation) -> None:
    counts = {name: count for name, count in source.usage_details.items() if count is not None}
    if not counts and source.usage and source.usage.unit in (None, "TOKENS"):
        counts = {"input": source.usage.input or 0, "output": source.usage.output or 0}
    if any(counts.values()):
        set_langfuse_tokens(span, counts)


def _cost(source: Observation) -> float | None:
    """The observation's cost. A total of 0 with no details means that Langfuse has no price."""
    cost = langfuse_cost(source.cost_details)
    return (source.total_cost or source.calculated_total_cost or None) if cost is None else cost
