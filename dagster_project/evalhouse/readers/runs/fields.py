"""The fields that a run and its steps have in common, checked and put on a span."""

from collections.abc import Callable, Container, Mapping
from typing import Any

import msgspec
from msgspec import Raw

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Attributes, Span
from evalhouse.core.values import (
    LAST_NS,
    Json,
    as_amount,
    as_count,
    as_text,
    canonical_json,
    epoch_ns,
    first,
    flatten,
)
from evalhouse.readers.tables.cells import shown
from evalhouse.readers.usage import set_provider_usage

Convert = Callable[[Any], Any]
Fields = Mapping[str, tuple[str, Convert]]
"""For each key that a user may write, the span's field and the function that checks its value."""


def _float_or_spelling(spelling: str) -> float | Raw:
    value = float(spelling)
    return value if repr(value) == spelling else Raw(spelling.encode())


_decode = msgspec.json.Decoder(dict[str, Any], float_hook=_float_or_spelling).decode


def decode(data: bytes) -> Json:
    """A JSON object in which a number that a float would respell, such as `1.10`, stays `Raw`.

    It is still a number inside arguments and results, but keeps its spelling as an id or version.
    """
    try:
        value: Json = _decode(data)
    except UnicodeDecodeError:
        raise BadRecordError("It holds bytes that are not UTF-8. Save it as UTF-8.") from None
    return value


def text(value: Any) -> str:
    """An id, a name or a version, as it was typed."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict | list):
        raise BadRecordError("it must be text, not a list or an object.")
    return msgspec.json.encode(value).decode()


def amount(value: Any) -> float:
    if (result := as_amount(value)) is None:
        raise BadRecordError(f"{shown(value)} is not a number of zero or more.")
    return result


def count(value: Any) -> int:
    if (result := as_count(value)) is None:
        raise BadRecordError(f"{shown(value)} is not a whole number from 0 to 2^31.")
    return result


def instant(value: Any) -> int | None:
    """An ISO time, or a count of seconds, ms, µs or ns since 1970, told apart by its size."""
    if isinstance(value, str):
        return epoch_ns(value)
    units = float(value) if isinstance(value, Raw) else value
    if type(units) in (int, float) and units >= 0:
        scale = 10**9 if units < 1e11 else 10**6 if units < 1e14 else 10**3 if units < 1e17 else 1
        if (ns := units * scale) <= LAST_NS:
            # A double holds today's time to the microsecond and no finer.
            return ns if isinstance(ns, int) else int(round(ns, -3))
    raise BadRecordError(f"{shown(value)} is not a time between the years 1970 and 2262.")


def error_text(value: Any) -> str | None:
    """The error as text. `false` and an empty text mean that there was none."""
    if isinstance(value, dict):
        value = first(value, "message", "type") or value
    return "error" if value is True else as_text(value or None)


def opens_with(raw: Raw | None, bracket: str) -> bool:
    return raw is not None and memoryview(raw)[0] == ord(bracket)


def checked(key: str, convert: Convert, value: Any) -> Any:
    """`convert(value)`, with the key named in a refusal."""
    try:
        return convert(value)
    except BadRecordError as error:
        raise BadRecordError(f"'{key}' cannot be read: {error}") from None


def spelled(field: str, convert: Convert, *synonyms: str) -> Fields:
    return dict.fromkeys((field, *synonyms), (field, convert))


MEASURES: Fields = {
    **spelled("started_ns", instant, "started_at", "start_time", "timestamp", "time", "at", "ts"),
    **spelled("ended_ns", instant, "ended_at", "end_time", "finished_at", "completed_at"),
    **spelled("latency_ms", amount, "duration_ms"),
    **spelled("model", text, "model_name"),
    **spelled("input_tokens", count, "prompt_tokens"),
    **spelled("output_tokens", count, "completion_tokens"),
    **spelled("cache_read_tokens", count, "cached_tokens"),
    **spelled("cache_write_tokens", count),
    **spelled("reasoning_tokens", count),
    **spelled("cost_usd", amount, "cost"),
    **spelled("error", error_text),
}


def fill(span: Span, values: Json, fields: Fields, skipped: Container[str] = ()) -> Json:
    """Sets the span's fields from `values` and its `usage`, and returns the other values."""
    rest = {}
    for key, value in values.items():
        if value is None or key in skipped:
            continue
        if key in fields:
            field, convert = fields[key]
            is_plain = type(value) is str and (convert is text or convert is as_text)
            setattr(span, field, value if is_plain else checked(key, convert, value))
        elif key == "usage" and isinstance(value, dict):
            set_provider_usage(span, value)
        else:
            rest[key] = value
    return rest


def as_attribute(value: Any) -> Any:
    """A value without the spellings that `decode` keeps. A number that had one becomes text."""
    if type(value) is list:
        return msgspec.json.decode(canonical_json(value))
    return text(value) if type(value) is Raw else value


def as_attributes(values: Json) -> Attributes:
    attributes = lifted(values)
    for key, value in attributes.items():
        if type(value) is not str:
            attributes[key] = as_attribute(value)
    return attributes


def lifted(values: Json) -> Json:
    """The values under dotted keys, with those in `metadata` lifted out of it."""
    if type(metadata := values.get("metadata")) is dict:
        return lifted(metadata) | flatten({**values, "metadata": None})
    return flatten(values)
