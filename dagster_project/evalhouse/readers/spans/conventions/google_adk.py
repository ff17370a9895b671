"""The `gcp.vertex.agent.*` attributes of Google's Agent Development Kit."""

from evalhouse.core.records import Attributes, Span
from evalhouse.core.values import as_object, parsed_object
from evalhouse.readers.messages import read_messages
from evalhouse.readers.spans.conventions.content import read_exchange
from evalhouse.readers.spans.conventions.convention import Convention
from evalhouse.readers.usage import set_provider_usage

_REQUEST = "gcp.vertex.agent.llm_request"
_RESPONSE = "gcp.vertex.agent.llm_response"
_ARGUMENTS = "gcp.vertex.agent.tool_call_args"
_RESULT = "gcp.vertex.agent.tool_response"


def _read_messages(span: Span, attributes: Attributes) -> None:
    request = parsed_object(attributes.pop(_REQUEST, None))
    response = parsed_object(attributes.pop(_RESPONSE, None))
    system = parsed_object(request.get("config")).get("system_instruction")
    sent = read_messages({"system": system, "contents": request.get("contents")})
    read_exchange(span, sent, read_messages(response.get("content")))
    # The attributes for tokens leave out the thinking.
    if span.kind == "model" and (usage := as_object(response.get("usage_metadata"))):
        set_provider_usage(span, usage)


def _drop_placeholders(span: Span, attributes: Attributes) -> None:
    # With content capture off, both are `{}`. That is not a call without arguments.
    if span.kind != "tool" or attributes.get(_ARGUMENTS) == attributes.get(_RESULT) == "{}":
        attributes.pop(_ARGUMENTS, None)
        attributes.pop(_RESULT, None)


CONVENTION = Convention(
    payloads=((_ARGUMENTS, _RESULT),),
    renames={"gcp.vertex.agent.session_id": "conversation_id"},
    fillers={(_REQUEST, _RESPONSE): _read_messages, ("gcp.vertex.agent.",): _drop_placeholders},
)
