"""Conversions that every reader needs: JSON, text, numbers, flat attributes and instants."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Attributes

Json = dict[str, Any]

LAST_NS = 2**63 - 1
# Far above any real call or price, and low enough that no sum overflows its column.
_MOST_TOKENS = 2**31 - 1
_LARGEST_AMOUNT = 1e15

Nanoseconds = Annotated[int, Meta(ge=0, le=LAST_NS)]
Count = Annotated[int, Meta(ge=0, le=_MOST_TOKENS)]
Amount = Annotated[float, Meta(ge=0, le=_LARGEST_AMOUNT)]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def _plain_number(text: str) -> float | int:
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


_encode_sorted = msgspec.json.Encoder(order="sorted").encode
_decode_plain = msgspec.json.Decoder(float_hook=_plain_number).decode


def canonical_json(value: Any) -> str:
    """Compact JSON with sorted keys and `1` for `1.0`, so that equal values are equal text."""
    return _encode_sorted(_decode_plain(_encode_sorted(value))).decode()


def canonical_arguments(arguments: Any) -> str | None:
    """A call's arguments, given as JSON text or as a value. Other text becomes a JSON string."""
    if arguments is None:
        return None
    if not isinstance(arguments, str):
        return canonical_json(arguments)
    try:
        return _encode_sorted(_decode_plain(arguments.strip() or "{}")).decode()
    except msgspec.DecodeError:
        return _encode_sorted(arguments).decode()


def as_text(value: Any) -> str | None:
    """Text as it is, and any other value as canonical JSON."""
    return value if value is None or isinstance(value, str) else canonical_json(value)


def identifier(value: Any) -> str | None:
    """Text or a whole number as an id. Nothing else is one."""
    if type(value) is str:
        return value or None
    return str(value) if type(value) is int else None


def as_amount(value: Any) -> float | None:
    """A number of zero or more, however it is written. None for anything else."""
    if type(value) not in (float, int, str, Raw):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if 0 <= number <= _LARGEST_AMOUNT else None


def as_count(value: Any) -> int | None:
    if type(value) is int:
        return value if 0 <= value <= _MOST_TOKENS else None
    number = as_amount(value)
    return as_count(int(number)) if number is not None and number.is_integer() else None


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def parsed(value: Any) -> Any:
    """The value that JSON text stands for. Other text, and any other value, stays as it is."""
    if not isinstance(value, str):
        return value
    try:
        return msgspec.json.decode(value)
    except msgspec.DecodeError:
        return value


def parsed_object(value: Any) -> Json:
    """An object, given as JSON text or as a value. Anything else is an empty one."""
    return as_object(parsed(value))


def structured(value: Any) -> Any:
    """As `parsed`, but text such as `1.10` stays text, and JSON may be encoded twice."""
    while isinstance(value, str) and value.startswith(("{", "[", '"')):
        if (inner := parsed(value)) is value:
            break
        value = inner
    return value


def first(values: Mapping[str, Any], *keys: str) -> Any:
    """The value of the first of `keys` that is present and not null."""
    for key in keys:
        if (value := values.get(key)) is not None:
            return value
    return None


def stated(number: int | None, otherwise: int | None) -> int | None:
    return otherwise if number is None else number


def flatten(values: Mapping[str, Any], prefix: str = "") -> Attributes:
    """Nested objects as one object with dotted keys. Nulls are left out."""
    flat: Attributes = {}
    for key, value in values.items():
        if isinstance(value, dict):
            flat.update(flatten(value, f"{prefix}{key}."))
        elif value is not None:
            flat[f"{prefix}{key}"] = value
    return flat


def epoch_ns(instant: str | datetime | None) -> int | None:
    """Nanoseconds since 1970 of an ISO 8601 time. A time without a zone is UTC."""
    if not instant:
        return None
    if isinstance(instant, str):
        instant = _from_iso(instant)
    if instant.tzinfo is None:
        instant = instant.replace(tzinfo=UTC)
    if not 1970 <= instant.year <= 2250:
        raise BadRecordError(f"{instant.year} cannot be the year of a run. Correct the time.")
    return (instant - _EPOCH) // _MICROSECOND * 1000


def _from_iso(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        # Half a secret would not be redacted.
        shown = f"'{text}'" if len(text) <= 80 else "A long text"
        raise BadRecordError(
            f"{shown} is not a time. Write it like 2026-12-01T09:00:00Z."
        ) from None
