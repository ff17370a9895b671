"""Turns a contract's `arguments` and `tenant_scope` into rows that SQL can join to calls."""

from collections.abc import Iterator
from typing import Any

import msgspec
import pyarrow as pa

from evalhouse.core.config.grading import as_rule
from evalhouse.core.values import canonical_json
from evalhouse.ingest.redaction.redactor import Redactor
from evalhouse.readers.contracts import Terms

ARGUMENT_RULE = pa.struct(
    {
        "grader": pa.string(),
        "tool": pa.string(),
        "name": pa.string(),
        "pointer": pa.string(),
        "is_required": pa.bool_(),
        "one_of": pa.list_(pa.string()),
        "min": pa.float64(),
        "max": pa.float64(),
        "source_tool": pa.string(),
        "source_pointer": pa.string(),
    }
)
_TENANT_ARGUMENTS = ("tenant", "tenant_id")
_YAML_BOOLEANS = {"True": "true", "False": "false"}


def redacted_arguments(arguments: Terms, redactor: Redactor) -> Terms:
    """Redact the rules' values, each under its argument's name, as it would be in a call."""

    def value(name: str, expected: Any) -> Any:
        return redactor.value({name: expected}).get(name)

    def rule(name: str, expected: Any) -> Any:
        operands = as_rule(expected)
        if operands is not expected:
            return value(name, expected)
        if "one_of" in operands:
            return operands | {"one_of": [value(name, each) for each in operands["one_of"]]}
        return operands | {key: value(name, operands[key]) for key in operands.keys() & {"equals"}}

    return {
        tool: {name: rule(name, expected) for name, expected in rules.items()}
        for tool, rules in arguments.items()
    }


def argument_rules(terms: Terms) -> Iterator[dict[str, Any]]:
    for tool, rules in terms.get("arguments", {}).items():
        for name, expected in rules.items():
            rule = as_rule(expected)
            values = [rule["equals"]] if "equals" in rule else rule.get("one_of")
            source_tool, _, source_path = rule.get("max_from", "").partition(".")
            yield _rule("arguments", tool, name) | {
                "is_required": tool != "*" and None not in (values or ()),
                "one_of": values and [text for value in values for text in _spellings(value)],
                **{bound: float(rule[bound]) for bound in ("min", "max") if bound in rule},
                "source_tool": source_tool or None,
                "source_pointer": _pointer(source_path),
            }
    scope = terms.get("tenant_scope", ())
    for name in _TENANT_ARGUMENTS if scope is True else scope:
        yield _rule("tenant_scope", "*", name)


def _rule(grader: str, tool: str, name: str) -> dict[str, Any]:
    where = {"grader": grader, "tool": tool, "name": name}
    return where | {"pointer": _pointer(name), "is_required": False}


def _pointer(path: str) -> str:
    """`items.0.sku` as a JSON pointer, in which no character of a name is syntax."""
    return "/" + path.replace("~", "~0").replace("/", "~1").replace(".", "/")


def _spellings(value: Any) -> list[str]:
    """The JSON texts that count as equal to a value, so that 17 equals "17"."""
    if isinstance(value, int | float):
        value = canonical_json(value)
    spellings = [canonical_json(value)]
    if isinstance(value, str):
        try:
            scalar = msgspec.json.decode(_YAML_BOOLEANS.get(value, value), type=int | float | bool)
        except msgspec.DecodeError:
            return spellings
        spellings.append(canonical_json(scalar))
    return spellings
