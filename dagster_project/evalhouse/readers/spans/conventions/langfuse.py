"""The attributes that Langfuse's SDKs put on OpenTelemetry spans."""

from evalhouse.core.records import Attributes, Span, SpanKind
from evalhouse.core.values import as_count, flatten, identifier, parsed, parsed_object
from evalhouse.readers.spans.conventions.content import read_payloads
from evalhouse.readers.spans.conventions.convention import Convention
from evalhouse.readers.usage import langfuse_cost, set_langfuse_tokens

KINDS: dict[str, SpanKind] = {
    "generation": "model",
    "tool": "tool",
    "agent": "agent",
    "retriever": "retrieval",
    "guardrail": "guardrail",
    "embedding": "embedding",
    "evaluator": "evaluator",
}
EXPERIMENT_KINDS: dict[str | None, SpanKind] = {
    "experiment-item-task": "agent",
    "experiment-item-evaluation": "evaluator",
}
"""`run_experiment` puts the agent and its evaluators in one trace, under plain spans so named."""
_OBSERVATION = "langfuse.observation."
_METADATA = ("langfuse.trace.metadata", f"{_OBSERVATION}metadata")
_USAGE = f"{_OBSERVATION}usage_details"
_COST = f"{_OBSERVATION}cost_details"


def _read_usage(span: Span, attributes: Attributes) -> None:
    usage = flatten(parsed_object(attributes.get(_USAGE)))
    counts = {name: n for name, value in usage.items() if (n := as_count(value)) is not None}
    set_langfuse_tokens(span, counts)
    if counts and (span.input_tokens, span.output_tokens) != (None, None):
        del attributes[_USAGE]


def _read_cost(span: Span, attributes: Attributes) -> None:
    if (cost := langfuse_cost(parsed_object(attributes.get(_COST)))) is not None:
        span.cost_usd = cost
        del attributes[_COST]


def _read_level(span: Span, attributes: Attributes) -> None:
    if attributes.get(f"{_OBSERVATION}level") == "ERROR":
        message = identifier(attributes.pop(f"{_OBSERVATION}status_message", None))
        span.status, span.error = "error", span.error or message


def _lift_metadata(span: Span, attributes: Attributes) -> None:
    for key in [key for key in attributes if key.startswith(_METADATA)]:
        value = attributes.pop(key)
        # Later SDKs write JSON and earlier ones bare text, in which `1.10` must not become 1.1.
        if isinstance(value, str) and value.startswith(('"', "{")):
            value = parsed(value)
        name = key.partition("metadata")[2].removeprefix(".")
        for lifted, item in flatten({name: value} if name else parsed_object(value)).items():
            attributes.setdefault(lifted, item)


def _read_trace_payloads(span: Span, attributes: Attributes) -> None:
    """What the application declared for the whole trace, on whichever span was open."""
    if span.kind in ("agent", "other"):
        read_payloads(("langfuse.trace.input", "langfuse.trace.output"), span, attributes, "agent")


def _read_experiment(span: Span, _: Attributes) -> None:
    span.kind = EXPERIMENT_KINDS.get(span.name, span.kind)


CONVENTION = Convention(
    kinds={f"{_OBSERVATION}type": KINDS},
    hints={f"{_OBSERVATION}model.name": "model"},
    fields={"model": (f"{_OBSERVATION}model.name",)},
    payloads=((f"{_OBSERVATION}input", f"{_OBSERVATION}output"),),
    renames={
        "langfuse.version": "agent_version",
        "langfuse.release": "agent_version",
        f"{_OBSERVATION}prompt.version": "prompt_version",
        "langfuse.session.id": "conversation_id",
    },
    fillers={
        ("langfuse.experiment.",): _read_experiment,
        (_USAGE,): _read_usage,
        (_COST,): _read_cost,
        (f"{_OBSERVATION}level",): _read_level,
        _METADATA: _lift_metadata,
        ("langfuse.trace.input", "langfuse.trace.output"): _read_trace_payloads,
    },
)
