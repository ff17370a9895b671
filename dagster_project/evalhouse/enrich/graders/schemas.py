"""Grades JSON against a JSON Schema."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

import msgspec
from jsonschema import Draft202012Validator, ValidationError
from jsonschema.exceptions import best_match
from jsonschema.validators import extend, validator_for
from referencing import Registry

from evalhouse.core.values import as_text
from evalhouse.enrich.graders.findings import PASS, Finding, shortened
from evalhouse.enrich.graders.hidden.shapes import length_range, matches
from evalhouse.enrich.graders.hidden.values import NUMBER_KINDS, has_hidden, hides, is_same
from evalhouse.ingest.redaction.redactor import PSEUDONYM, Redactor

_ON_NUMBERS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_ON_VALUES = ("const", "enum", "type", "pattern", "minLength", "maxLength", *_ON_NUMBERS)
_UNKNOWN = "unknown"


def schema_grader(schema: dict[str, Any], redactor: Redactor) -> Callable[[str], Finding]:
    """Make the grader. It abstains where the verdict depends on a value that redaction hides."""
    base = validator_for(schema, Draft202012Validator)
    # Without a registry of its own, the validator would fetch a `$ref` from the network.
    trusting, doubting = (
        _validator_class(base, redactor, trusts)(schema, registry=Registry())
        for trusts in (True, False)
    )

    def grade(text: str) -> Finding:
        try:
            value = msgspec.json.decode(text)
        except (msgspec.DecodeError, RecursionError):
            return Finding("fail", f"Found text that is not JSON: {shortened(text)}")
        errors = list(trusting.iter_errors(value))
        doubts = list(doubting.iter_errors(value)) if has_hidden(text) else errors
        if errors and doubts:
            error = best_match(errors)
            return Finding("fail", f"Found at {error.json_path} that {shortened(error.message)}.")
        if errors or doubts:
            return Finding("abstain", hides(f"the shape of {(errors or doubts)[0].json_path}"))
        return PASS

    return grade


@lru_cache(maxsize=16)
def _validator_class(base: Any, redactor: Redactor, trusts: bool) -> Any:
    keywords = {
        name: partial(_keyword, name, base.VALIDATORS[name], redactor, trusts)
        for name in _ON_VALUES
        if name in base.VALIDATORS
    }
    return extend(base, keywords)  # type: ignore[no-untyped-call]


def _keyword(
    name: str,
    check: Callable[..., Any],
    redactor: Redactor,
    trusts: bool,
    *arguments: Any,
) -> Iterator[ValidationError]:
    """One keyword's check. Where a hidden value decides it, it holds only if it `trusts`."""
    _, setting, instance, _ = arguments
    holds = _on_hidden(name, setting, instance, redactor)
    if holds is None:
        yield from check(*arguments) or ()
    elif not (trusts if holds == _UNKNOWN else holds):
        yield ValidationError(f"{instance!r} does not meet {name} {setting!r}")


def _on_hidden(name: str, setting: Any, instance: Any, redactor: Redactor) -> bool | str | None:
    """Whether the keyword holds for the original value. None if the usual check can tell."""
    if name in ("const", "enum"):
        found = as_text(instance) or ""
        allowed = (as_text(each) or "" for each in ([setting] if name == "const" else setting))
        return any(has_hidden(found, a) and is_same(found, a, redactor) for a in allowed) or None
    if not (isinstance(instance, str) and has_hidden(instance)):
        return None
    if name == "pattern":
        try:
            is_match = matches(setting, instance)
        except ValueError:  # RE2 has no lookaround
            return _UNKNOWN
        return _UNKNOWN if is_match is None else is_match
    if name in ("minLength", "maxLength"):
        fits = {
            n >= setting if name == "minLength" else n <= setting for n in length_range(instance)
        }
        return fits.pop() if len(fits) == 1 else _UNKNOWN
    whole = PSEUDONYM.fullmatch(instance)
    if not (whole and whole[1] in (*NUMBER_KINDS, "secret")):
        return None
    is_numeric = name != "type" or (
        "string" not in setting and ("integer" in setting or "number" in setting)
    )
    return _UNKNOWN if is_numeric else None
