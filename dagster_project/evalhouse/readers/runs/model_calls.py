"""A log of model calls: one `request` with its `response` to a line, grouped by run id."""

from collections.abc import Iterator, Mapping
from hashlib import blake2b

import msgspec
from msgspec import Raw

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Message, Run, Span
from evalhouse.core.values import Json, as_text, first
from evalhouse.readers.messages import read_messages
from evalhouse.readers.runs.envelope import describe, run_id_of
from evalhouse.readers.runs.fields import checked, decode, error_text, instant, opens_with
from evalhouse.readers.runs.whole_run import build_run, holds_messages
from evalhouse.readers.transcript import ROOT_ID
from evalhouse.readers.usage import set_provider_usage, usage_in


def recognises(keys: Mapping[str, Raw]) -> bool:
    request = keys.get("request")
    if request is None or not opens_with(request, "{"):
        return False
    body = msgspec.json.decode(request, type=dict[str, Raw])
    return holds_messages(body) or ("model" in body and "input" in body)


def read(data: bytes) -> Iterator[Span | Run]:
    envelope = decode(data)
    request, response = envelope.pop("request", None), envelope.pop("response", None) or {}
    if not isinstance(request, dict) or not isinstance(response, dict):
        raise BadRecordError("'request' and 'response' must be the API's JSON bodies.")
    run_id = run_id_of(envelope)
    if run_id is None:
        yield _lone_call(envelope, request, response)
        return
    sent = read_messages(request)
    # Responses are timed to the second, so within one the longer history is the later call.
    identity = response.get("id") or (envelope, request, response)
    digest = blake2b(msgspec.json.encode(identity, order="sorted"), digest_size=4).hexdigest()
    span = Span(run_id, f"m{len(sent):04}-{digest}", ROOT_ID, "model")
    span.input_messages = sent
    span.output_messages = _reply(response)
    _measure(span, request, response)
    describe(span, envelope)
    span.status = "error" if span.error else "ok" if response else "open"
    # Every line gives the same root, since no line knows that it is the first or the last.
    yield Span(run_id, ROOT_ID, kind="agent")
    yield span


def _reply(response: Json) -> tuple[Message, ...]:
    """The response's messages, without the request's instructions that a Responses body repeats."""
    return tuple(message for message in read_messages(response) if message.role != "system")


def _measure(span: Span, request: Json, response: Json) -> None:
    span.model = as_text(first(response, "model", "modelVersion") or request.get("model"))
    span.response_id = as_text(response.get("id"))
    span.error = error_text(response.get("error"))
    if (created := first(response, "created", "created_at")) is not None:
        span.started_ns = checked("created", instant, created)
    if isinstance(usage := usage_in(response), dict):
        set_provider_usage(span, usage)


def _lone_call(envelope: Json, request: Json, response: Json) -> Run:
    """Make a run of a call that names none, with the history that it was sent."""
    history = read_messages(request) + _reply(response)
    run = build_run({"error": response.get("error"), **envelope}, history=history)
    turns = [span for span in run.spans if span.kind == "model"]
    if turns and response and not run.spans[0].error:
        _measure(turns[-1], request, response)
    return run
