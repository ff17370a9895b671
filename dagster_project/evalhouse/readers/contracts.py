"""Reads and checks contracts, and the calls that a task expects."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from evalhouse.core.config.grading import Contract, Numeric, Similarity
from evalhouse.core.errors import BadRecordError, suggest
from evalhouse.core.records import Task
from evalhouse.core.text import one_line
from evalhouse.core.values import as_text, canonical_arguments

Terms = dict[str, Any]
"""The keys that a contract states, as plain data. None takes back an earlier contract's key."""

_KEYS = Contract.__struct_fields__
_NESTED_KEYS = {"numeric": Numeric.__struct_fields__, "similarity": Similarity.__struct_fields__}
_NAME_KEYS = ("name", "tool", "tool_name")
_ARGUMENT_KEYS = ("arguments", "args", "input", "parameters", "kwargs")
_CALL_KEYS = (*_NAME_KEYS, *_ARGUMENT_KEYS, "id", "type")
# Redaction would take the wrong letters for the address, such as the b of a \\b before it.
_HALF_ESCAPED_EMAIL = re.compile(r"\\[\w.+-]{1,64}@[\w-]+\.\w|@[\w-]+\.[\w.-]+\\\.")


class ExpectedCall(NamedTuple):
    """A tool call that a task expects. `arguments` is canonical JSON, and None accepts any."""

    name: str
    arguments: str | None


def check_task(task: Task) -> None:
    """Raise BadRecordError if the task's contract or expected tools could not be graded."""
    if _HALF_ESCAPED_EMAIL.search(task_terms(task.contract).get("regex") or ""):
        raise BadRecordError(r"contract.regex: escape every dot of the email, as in a@b\.com.")
    expected_calls(task.expected_tools or "[]")


def terms_of(contract: Contract) -> Terms:
    """The stated keys. Raises BadRecordError for a pattern or a schema that cannot be used."""
    plain = msgspec.json.decode(msgspec.json.encode(contract))
    terms = {key: plain[key] for key in _KEYS if plain[key] is not None}
    for key in ("regex", "citations"):
        if isinstance(terms.get(key), str):
            _check_pattern(key, terms[key])
    if "expected_tools" in terms:
        terms["expected_tools"] = [_expected_call(entry) for entry in terms["expected_tools"]]
    if "json_schema" in terms:
        _check_schema("json_schema", msgspec.json.encode(terms["json_schema"]))
    for tool, schema in terms.get("argument_schemas", {}).items():
        _check_schema(f"argument_schemas.{tool}", msgspec.json.encode(schema))
    return terms


@lru_cache(maxsize=1024)
def task_terms(contract: str | None) -> Terms:
    stated = msgspec.json.decode(contract or "{}")
    _check_keys(stated, _KEYS, "contract.")
    if isinstance(stated.get("ideal"), str):
        raise BadRecordError("`ideal` is a column of the task. Move it out of `contract`.")
    for key, known in _NESTED_KEYS.items():
        _check_keys(stated.get(key), known, f"contract.{key}.")
    try:
        terms = terms_of(msgspec.convert(_with_text_scalars(stated), Contract))
    except msgspec.ValidationError as error:
        raise BadRecordError(f"contract: {str(error).replace('`$.', '`')}") from None
    return dict.fromkeys(stated) | terms


def expected_calls(expected_tools: str) -> list[ExpectedCall]:
    return [_expected_call(entry) for entry in msgspec.json.decode(expected_tools)]


def _expected_call(entry: Any) -> ExpectedCall:
    call = entry if isinstance(entry, dict) else {"name": entry}
    if isinstance(call.get("function"), dict):
        call = call["function"]
    elif len(call) == 1 and call.keys().isdisjoint(_CALL_KEYS):
        [(name, arguments)] = call.items()
        if isinstance(arguments, dict | None):
            call = {"name": name, "arguments": arguments}
    _check_keys(call, _CALL_KEYS, "expected_tools.")
    name, arguments = (
        next((call[key] for key in keys if key in call), None)
        for keys in (_NAME_KEYS, _ARGUMENT_KEYS)
    )
    if not (name and isinstance(name, str)):
        raise BadRecordError(
            'expected_tools: each is a tool\'s name, or like {"name": ..., "arguments": {...}}.'
        )
    return ExpectedCall(name, canonical_arguments(arguments))


def _with_text_scalars(stated: Terms) -> Terms:
    """Reads a task's scalars as evalhouse.yml does: as text, where an id may be meant."""

    def text(value: Any) -> Any:
        return as_text(value) if isinstance(value, int | float) else value

    read = stated | {"exact": text(stated.get("exact"))}
    if isinstance(arguments := stated.get("arguments"), dict):
        read["arguments"] = {
            tool: {name: text(value) for name, value in rules.items()}
            if isinstance(rules, dict)
            else rules
            for tool, rules in arguments.items()
        }
    return read


def _check_keys(stated: Any, known: tuple[str, ...], where: str) -> None:
    for key in stated if isinstance(stated, dict) else ():
        if key not in known:
            raise BadRecordError(f"unknown key '{where}{key}'. {suggest(key, known)}")


def _check_pattern(key: str, pattern: str) -> None:
    """Refuse a pattern that RE2 cannot compile, since Arrow and DuckDB both match with it."""
    try:
        pc.replace_substring_regex(pa.array([""]), pattern, r"\1" if key == "citations" else "")
    except pa.ArrowInvalid as error:
        raise BadRecordError(
            f"`{key}`: {error}. The syntax is RE2's, without lookaround or backreferences."
        ) from None


@lru_cache(maxsize=1024)  # many tasks share a schema
def _check_schema(key: str, schema: bytes) -> None:
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for

    value = msgspec.json.decode(schema)
    if not isinstance(value.get("$schema", ""), str):
        raise BadRecordError(f"`{key}` is not a JSON Schema: `$schema` must be text.")
    try:
        validator_for(value, Draft202012Validator).check_schema(value)
    except SchemaError as error:
        fault = f"{one_line(error.message)} at {error.json_path}."
        raise BadRecordError(f"`{key}` is not a JSON Schema: {fault}") from None
