"""Grades JSON against a JSON Schema."""

from collections.abc import Callable
from typing import Any

import msgspec
from jsonschema import Draft202012Validator, ValidationError
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry

from evalhouse.enrich.graders.findings import PASS, Finding, shortened
from evalhouse.ingest.redaction.redactor import PSEUDONYM

_SHAPE_KEYWORDS = ("pattern", "minLength", "maxLength", "anyOf", "oneOf")


def schema_grader(schema: dict[str, Any]) -> Callable[[str], Finding]:
    # Without a registry of its own, the validator would fetch a `$ref` from the network.
    validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())

    def grade(text: str) -> Finding:
        try:
            value = msgspec.json.decode(text)
        except (msgspec.DecodeError, RecursionError):
            return Finding("fail", f"Found text that is not JSON: {shortened(text)}")
        errors = list(validator.iter_errors(value))
        if not errors:
            return PASS
        if error := best_match(each for each in errors if not _is_hidden(each)):
            return Finding("fail", f"Found at {error.json_path} that {shortened(error.message)}.")
        return Finding("abstain", f"Redaction hides the shape of {errors[0].json_path}.")

    return grade


def _is_hidden(error: ValidationError) -> bool:
    """Whether redaction may have caused this error.

    A pseudonym keeps neither the spelling of its value, nor that it was a number.
    """
    if not (isinstance(error.instance, str) and (found := PSEUDONYM.search(error.instance))):
        return False
    was_number = found[1] in ("card", "phone") and error.validator_value in ("integer", "number")
    return was_number or error.validator in _SHAPE_KEYWORDS
