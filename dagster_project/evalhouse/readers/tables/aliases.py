"""Stand-ins for ids that would show a reviewer the version, or that a spreadsheet would alter.

An alias holds its id, scrambled, so a sheet can be read with no table to look it up in. It keeps
an id from catching the eye, and is no secret.
"""

import base64
import hashlib

from evalhouse.core.errors import BadRecordError
from evalhouse.readers.tables.cells import ALONE, Habits, parse_id, shown

PREFIX = "hidden-id-"
_CHECK_BYTES = 4


def alias_of(id_: str) -> str:
    check = hashlib.sha256(id_.encode()).digest()[:_CHECK_BYTES]
    code = base64.b32encode(check + _scrambled(id_.encode(), check))
    return PREFIX + code.decode().rstrip("=").lower()


def id_of(alias: str) -> str:
    code = alias.removeprefix(PREFIX)
    try:
        packed = base64.b32decode(code + "=" * (-len(code) % 8), casefold=True)
        id_ = _scrambled(packed[_CHECK_BYTES:], packed[:_CHECK_BYTES]).decode()
    except ValueError:
        id_ = ""
    if alias_of(id_) != alias:
        raise BadRecordError(f"{shown(alias)} was changed. Copy it again from a new export.")
    return id_


def parse_id_or_alias(value: object, habits: Habits = ALONE) -> str | None:
    id_ = parse_id(value)
    return id_of(id_) if id_ and id_.startswith(PREFIX) else id_


def _scrambled(content: bytes, seed: bytes) -> bytes:
    mask = hashlib.shake_128(seed).digest(len(content))
    return bytes(left ^ right for left, right in zip(content, mask, strict=True))
