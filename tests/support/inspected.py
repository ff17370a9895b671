"""Runs as `load_runs` gives them, made without a build. A field that is not given is None."""

from msgspec.structs import fields

from evalhouse.core.runs.values import InspectedCall, InspectedMessage, InspectedRun, InspectedSpan


def inspected(**given):
    return _made(InspectedRun, given)


def span(position, span_id, kind, **given):
    known = {"position": position, "span_id": span_id, "kind": kind, "status": "ok"}
    return _made(InspectedSpan, known | given)


def call(position, span_id, name, **given):
    known = {"position": position, "span_id": span_id, "tool_name": name, "tool_call_status": "ok"}
    return _made(InspectedCall, known | given)


def message(position, span_id, role, content, requested_tools=None):
    return InspectedMessage(position, role, content, span_id, requested_tools)


def _made(kind, given):
    return kind(**{field.name: None for field in fields(kind) if field.required} | given)
