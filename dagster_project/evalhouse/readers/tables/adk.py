"""The cases of a Google ADK eval set as rows of tasks."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from evalhouse.core.values import Json, as_object, first
from evalhouse.readers.messages import read_messages

# ADK sends these to its client by itself, and leaves them out of a trajectory too.
_FRAMEWORK_CALLS = ("adk_request_confirmation", "adk_request_credential")


def cases_in(value: Json) -> list[Any] | None:
    """The cases, if the object is an eval set or one case, in today's layout or the first."""
    if isinstance(cases := _field(value, "eval_cases"), list):
        return cases
    is_case = _field(value, "eval_id") and ("conversation" in value or _scenario(value))
    return [value] if is_case or is_early_case(value) else None


def is_early_case(fields: Mapping[str, Any]) -> bool:
    """Whether its `data` is a named case's turns, and no list of rows. It may be undecoded."""
    if "name" not in fields or "data" not in fields:
        return False
    turns = _objects(msgspec.json.decode(msgspec.json.encode(fields["data"])))
    return bool(turns) and "query" in turns[0] and turns[0].keys().isdisjoint(("id", "task_id"))


def task_row(case: Any, eval_set: Json) -> Json:
    """The user's messages, all the calls that they should bring about, and the last answer."""
    case = as_object(case)
    turns = _objects(first(case, "conversation", "data"))
    row = {
        "id": _field(case, "eval_id") or case.get("name"),
        "sets": [_field(eval_set, "eval_set_id")],
        "session_input": _field(case, "session_input") or case.get("initial_session"),
        "final_session_state": _field(case, "final_session_state") or None,
        "rubrics": [rubric for each in (case, *turns) for rubric in _objects(each.get("rubrics"))]
        or None,
    }
    if scenario := _scenario(case):
        opening = [_field(scenario, "starting_prompt")]
        return row | {"turns": opening, "goal": _field(scenario, "conversation_plan")}
    said = [turn.get("query") or _text(_field(turn, "user_content")) for turn in turns]
    row |= {"input": said[0]} if len(said) == 1 else {"turns": said}
    for last in turns[-1:]:
        row["ideal"] = last.get("reference") or _text(_field(last, "final_response"))
    steps = [_field(turn, "intermediate_data") or _early_steps(turn) for turn in turns]
    if any(steps):
        row["expected_tools"] = [call for each in steps for call in _calls(as_object(each))]
    return row


def _early_steps(turn: Json) -> Json | None:
    return {"tool_uses": turn["expected_tool_use"]} if "expected_tool_use" in turn else None


def _calls(steps: Json) -> Iterator[Json]:
    events = _objects(_field(steps, "invocation_events"))
    parts = (
        part for each in events for part in _objects(as_object(each.get("content")).get("parts"))
    )
    asked = [_field(part, "function_call") for part in parts]
    for call in _objects(_field(steps, "tool_uses")) + _objects(asked):
        if (name := first(call, "name", "tool_name")) not in _FRAMEWORK_CALLS:
            yield {"name": name, "arguments": first(call, "args", "tool_input") or {}}


def _scenario(case: Json) -> Json:
    return as_object(_field(case, "conversation_scenario"))


def _text(content: Any) -> str | None:
    messages = read_messages({"role": "user", "parts": as_object(content).get("parts")})
    return "\n".join(each.content for each in messages if each.content) or None


def _field(value: Json, name: str) -> Any:
    """ADK reads each name in snake case and in camel case."""
    head, *rest = name.split("_")
    return first(value, name, head + "".join(map(str.title, rest)))


def _objects(values: Any) -> list[Json]:
    return [each for each in values if isinstance(each, dict)] if isinstance(values, list) else []
