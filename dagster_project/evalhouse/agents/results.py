"""Reads what an agent returned as a run in the run format."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import msgspec

from evalhouse.agents.kinds.protocol import RESULT_KEYS, Reply
from evalhouse.core.errors import BadRecordError
from evalhouse.core.values import Json
from evalhouse.readers.messages import is_message
from evalhouse.readers.parts import reason_for
from evalhouse.readers.runs import read_run
from evalhouse.readers.tables.cells import shown


@dataclass(frozen=True)
class Result:
    """What the agent says of one turn.

    Attributes:
        run: Its own keys, in the run format.
        added_messages: What it adds to the conversation that the next turn is sent.
        tools: How often it says that it called each tool.
        states_steps: Whether it says which tools it called, if only that it called none.
    """

    run: Json
    error: str | None = None
    answer: str | None = None
    added_messages: list[Any] = field(default_factory=list)
    tools: Counter[str | None] = field(default_factory=Counter)
    states_steps: bool = False


def read_reply(reply: Reply, question: str, *, is_first: bool) -> Result:
    if reply.error is not None:
        return Result({"error": reply.error}, reply.error)
    try:
        return _result(_as_run(msgspec.json.decode(reply.returned)), question, is_first)
    except Exception as refusal:  # As in a build, no one record may stop the others.
        return unusable(refusal)


def unusable(refusal: Exception) -> Result:
    error = f"The agent's result is unusable: {reason_for(refusal)}"
    return Result({"error": error}, error)


def _as_run(returned: Any) -> Json:
    match returned:
        case str():
            return {"output": returned}
        case [_, *_]:
            return {"messages": returned}
        case {"role": _} if is_message(returned):
            return {"messages": [returned]}
        case dict() if any(returned.get(key) is not None for key in RESULT_KEYS):
            return {key: value for key, value in returned.items() if value is not None}
    found = "None" if returned is None else shown(returned)
    raise BadRecordError(
        f"it returned {found}. Return a text, a list of messages, or a dict with "
        "'output', 'messages' or 'events'."
    )


def _result(run: Json, question: str, is_first: bool) -> Result:
    """The turn's run. Its messages start with the question, whatever history the agent returned."""
    asked, added = {"role": "user", "content": question}, []
    if (messages := run.get("messages")) and isinstance(messages, list):
        places = [n for n, message in enumerate(messages) if _is_question(message, question)]
        if places:
            added = messages[places[-1] + 1 :]
            run = run if is_first else run | {"messages": [asked, *added]}
        elif question and read_run(run).spans[0].input is None:
            added, run = messages, run | {"messages": [asked, *messages]}
    root, *steps = read_run(run).spans
    return Result(
        run,
        root.error,
        root.answer,
        added or [{"role": "assistant", "content": root.answer or ""}],
        Counter(step.name for step in steps if step.kind == "tool"),
        states_steps=bool(steps) or "tool_calls" in (root.attributes or {}),
    )


def _is_question(message: Any, question: str) -> bool:
    match message:
        case {"role": "user"} | {"type": "human"}:
            return message.get("content") in (question, [{"type": "text", "text": question}])
    return False
