"""The cells that only tasks have. Each is a value in JSON and YAML, and typed text in a sheet."""

import json
import re
from collections.abc import Collection, Sequence
from typing import Any

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Task
from evalhouse.core.values import canonical_json
from evalhouse.readers.tables.cells import ALONE, Habits, is_blank, parse_name, parse_text, shown
from evalhouse.readers.tables.documents import decode_json

_LIST_SEPARATOR = re.compile(r"[,;|\n]")
_KEY_COLUMN = re.compile(r"\s*(cohorts|contract)\.(.+)", re.IGNORECASE)
# As mere attributes, these would let the runs that break them pass.
_CONTRACT_COLUMNS = ("allowed_tools", "forbidden_tools", "max_steps", "max_repeats")


def _structure(value: object) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        return decode_json(value)
    return None if is_blank(value) else value


def _list(value: object) -> list[Any] | None:
    items = _structure(value)
    if isinstance(items, str):
        return [name.strip() for name in _LIST_SEPARATOR.split(items) if name.strip()]
    return items if items is None or isinstance(items, list) else [items]


def _object(value: object, example: str) -> dict[str, Any] | None:
    found = _structure(value)
    if found is None or isinstance(found, dict):
        return found
    raise BadRecordError(f"{shown(value)} is not an object. Write it like {example}.")


def parse_tools(value: object, habits: Habits = ALONE) -> str | None:
    """Parse the expected tools. `[]` expects no call, and a blank expects nothing in particular."""
    tools = _list(value)
    return None if tools is None else canonical_json(tools)


def parse_contract(value: object, habits: Habits = ALONE) -> str | None:
    contract = _object(value, '{"max_steps": 6}')
    return None if contract is None else canonical_json(contract)


def parse_cohorts(value: object, habits: Habits = ALONE) -> dict[str, str]:
    cohorts = _object(value, '{"workflow": "billing"}') or {}
    return {name: text for name, cell in cohorts.items() if (text := parse_name(cell))}


def parse_sets(value: object, habits: Habits = ALONE) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(parse_name, _list(value) or ()))))


def _parse_turns(value: object) -> list[str]:
    """Parse the user's messages: a list, or in a sheet one to a line. A count is no messages."""
    turns = _structure(value)
    if not isinstance(turns, str | list | dict) or str(turns).strip().isdigit():
        return []
    if isinstance(turns, str):
        turns = [line.strip() for line in turns.splitlines() if line.strip()]
    return [_turn_text(turn) for turn in (turns if isinstance(turns, list) else [turns])]


def _turn_text(turn: object) -> str:
    text: str | None
    if isinstance(turn, dict):
        is_users = turn.get("role") == "user"
        text = turn.get("content") if is_users and isinstance(turn.get("content"), str) else None
    else:
        text = None if isinstance(turn, list) else parse_text(turn)
    if not text:
        raise BadRecordError(
            f"{shown(turn)} is not a message of the user. List only the user's messages, each as "
            "a text. In YAML, put quotes around one that holds a colon."
        )
    return text


def _add_turns(task: Task, attributes: dict[str, Any]) -> None:
    """Make a list of the task's `turns`. Its input is the first of them."""
    if not (turns := _parse_turns(attributes.get("turns"))):
        return
    if task.input not in (None, turns[0]):
        raise BadRecordError(
            "The task has both `input` and `turns`. Make the input the first of the turns."
        )
    task.input, attributes["turns"] = turns[0], turns


def turns_of(task: Task) -> list[str]:
    """The user's messages in order, if the task is a scripted conversation."""
    turns = json.loads(task.attributes or "{}").get("turns")
    return turns if isinstance(turns, list) else []


def goal_of(task: Task) -> str | None:
    """What the task's simulated user wants. Beside a plain `input`, a goal is only a note."""
    goal = json.loads(task.attributes or "{}").get("goal")
    return goal if isinstance(goal, str) and (turns_of(task) or not task.input) else None


def add_other_columns(
    task: Task, names: Sequence[str], cells: Sequence[Any], used: Collection[int]
) -> None:
    """Add `cohorts.NAME` and `contract.KEY` to their objects, and the rest as attributes."""
    attributes, cohorts, contract = {}, {}, {}
    for position, (name, cell) in enumerate(zip(names, cells, strict=True)):
        if position in used or not name or is_blank(cell):
            continue
        if (key := name.strip().lower().replace(" ", "_")) in _CONTRACT_COLUMNS:
            contract[key] = _contract_value(key, cell)
        elif key in ("turns", "goal"):
            attributes[key] = cell
        elif not (keyed := _KEY_COLUMN.fullmatch(name)):
            attributes[name] = cell
        elif keyed[1].lower() == "cohorts":
            cohorts[keyed[2]] = cell
        else:
            contract[keyed[2]] = _contract_value(keyed[2], cell)
    _add_turns(task, attributes)
    task.cohorts = task.cohorts | parse_cohorts(cohorts)
    if contract:
        task.contract = canonical_json(decode_json(task.contract or "{}") | contract)
    task.attributes = canonical_json(attributes) if attributes else None


def _contract_value(key: str, cell: object) -> object:
    if key.endswith("_tools"):
        return _list(cell)
    try:
        return decode_json(cell) if isinstance(cell, str) else cell
    except BadRecordError:
        return cell
