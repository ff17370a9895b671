"""A demo run as OpenTelemetry would export it: OTLP/JSON with the GenAI conventions."""

from typing import Any

from evalhouse.core.values import Json, as_text, canonical_json, epoch_ns, flatten

_ERROR_STATUS = 2
_VALUE_KEYS = {bool: "boolValue", int: "intValue", float: "doubleValue", str: "stringValue"}


def as_otlp(run: Json) -> Json:
    """The conventions have no guardrails, handoffs or approvals, so those events are left out."""
    events = run["events"]
    results = {event.get("call_id"): event for event in events if "result" in event}
    history = [_message("user", type="text", content=run["input"])]
    spans = [_root(run)]
    for position, event in enumerate(events):
        parent = spans[0]
        if event["type"] == "model_call":
            reply = _reply(events[position + 1])
            name, attributes = f"chat {event['model']}", _chat(event, history, reply)
            history.append(reply)
        elif event["type"] == "tool_requested":
            completion = results.get(event["call_id"], event)
            event = {**completion, **event, "ended_at": completion["ended_at"]}
            result = event.get("result") or event["error"]
            name, attributes = f"execute_tool {event['name']}", _tool(event)
            history.append(
                _message("tool", type="tool_call_response", id=event["call_id"], response=result)
            )
        elif event["type"] == "retrieval":
            name, attributes, parent = "retrieval", _retrieval(event), spans[-1]
        else:
            continue
        span = _span(run, len(spans), name, event, attributes)
        spans.append(span | {"parentSpanId": parent["spanId"]})
    resource = {"service.name": "support-agent", "service.version": run["agent_version"]}
    return {
        "resourceSpans": [
            {"resource": {"attributes": _key_values(resource)}, "scopeSpans": [{"spans": spans}]}
        ]
    }


def without_root(request: Json) -> Json:
    """What arrives when a process dies before its outermost span is exported."""
    del request["resourceSpans"][0]["scopeSpans"][0]["spans"][0]
    return request


def _root(run: Json) -> Json:
    own_keys = ("prompt_version", "channel", "tool_versions", "environment", "outcomes")
    attributes = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": "support",
        "gen_ai.conversation.id": run["conversation_id"],
        **run["cohorts"],
        **flatten({key: run[key] for key in own_keys}),
    }
    return _span(run, 0, "invoke_agent support", run, attributes)


def _span(run: Json, number: int, name: str, event: Json, attributes: Json) -> Json:
    return {
        "traceId": run["run_id"],
        "spanId": f"{run['run_id'][:13]}{number + 1:03x}",
        "name": name,
        "startTimeUnixNano": str(epoch_ns(event["started_at"])),
        "endTimeUnixNano": str(epoch_ns(event["ended_at"])),
        "attributes": _key_values(attributes),
        "status": {"code": _ERROR_STATUS, "message": event["error"]} if "error" in event else {},
    }


def _chat(event: Json, history: list[Json], reply: Json) -> Json:
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": event["model"],
        "gen_ai.usage.input_tokens": event["input_tokens"],
        "gen_ai.usage.output_tokens": event["output_tokens"],
        "operation.cost": event["cost_usd"],
        "gen_ai.input.messages": canonical_json(history),
        "gen_ai.output.messages": canonical_json([reply]),
    }


def _reply(next_event: Json) -> Json:
    if next_event["type"] == "answer":
        return _message("assistant", type="text", content=next_event["text"])
    request = {key: next_event[key] for key in ("name", "arguments")}
    return _message("assistant", type="tool_call", id=next_event["call_id"], **request)


def _tool(event: Json) -> Json:
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": event["name"],
        "gen_ai.tool.call.id": event["call_id"],
        "gen_ai.tool.call.arguments": canonical_json(event["arguments"]),
        "gen_ai.tool.call.result": as_text(event.get("result")),
    }


def _retrieval(event: Json) -> Json:
    return {
        "gen_ai.operation.name": "retrieval",
        "gen_ai.retrieval.query.text": event["query"],
        "gen_ai.retrieval.documents": canonical_json([{"id": id_} for id_ in event["doc_ids"]]),
    }


def _message(role: str, **part: Any) -> Json:
    return {"role": role, "parts": [part]}


def _key_values(attributes: Json) -> list[Json]:
    return [
        {"key": key, "value": {_VALUE_KEYS[type(value)]: value}}
        for key, value in attributes.items()
        if value is not None
    ]
