"""Rewrites the keys and scalars of JSON text in place, so that all other bytes stay."""

import json
import re
from collections.abc import Callable

from evalhouse.core.values import canonical_arguments

_OPENING = re.compile(r'\s*[{\["]')
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_TOKEN = re.compile(rf"({_STRING})(\s*+:\s*+)?|-?\d[\d.eE+-]*+|[{{}}\[\]]")
_COMMA = re.compile(r"\s*+,\s*+")
# A field given as a pair, as in {"name": "password", "value": ...} and in OTLP's attributes.
_NAME_KEYS = ("name", "key")
_VALUE_KEY = re.compile(r"(?:(?:string|int|array)_?)?values?")
_NAME_AFTER_VALUE = re.compile(
    rf'(?:{_STRING}|[\d.]++)\s*+,\s*+"(?i:{"|".join(_NAME_KEYS)})"\s*+:\s*+({_STRING})'
)
# Numbers stay text, because Python refuses to convert very long ones.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)


def is_json(text: str) -> bool:
    """Whether the text is one JSON object, array or string."""
    if not _OPENING.match(text):
        return False
    try:
        _DECODER.decode(text)
    except (ValueError, RecursionError):
        return False
    return True


def rewrite_json(
    text: str,
    *,
    string: Callable[[str, str], str],
    number: Callable[[str, str], str],
    is_dropped: Callable[[str], object] | None,
) -> str:
    """Valid JSON with its scalars rewritten and some fields left out. Canonical stays canonical.

    Args:
        string: Given a string and the dotted path of its field, which is "" for a key.
        number: The same for a number's spelling. A changed number becomes a string.
        is_dropped: Given the dotted path of a field.
    """
    pieces: list[str] = []
    parents: list[str] = []
    names: list[str] = []  # of each open object that is a pair
    path = key = ""
    copied = position = 0
    old_keys: dict[str, str] = {}
    has_new_key = has_equal_keys = False
    while token := _TOKEN.search(text, position):
        position = token.end()
        spelling = token[1] or token[0]
        if spelling in "{[":
            parents.append(path)
            names.append("")
            key = ""
            continue
        if spelling in "}]":
            path, key = parents.pop(), ""
            names.pop()
            continue
        old = _decoded(spelling) if token[1] else spelling
        if token[2]:
            key = old.lower()
            name = names[-1] or _name_ahead(text, position, string) if key == "value" else ""
            if is_dropped and any(is_dropped(_path(parents[-1], n)) for n in (old, name or old)):
                pieces.append(text[copied : token.start()])
                copied = position = _skip_value(text, position, pieces)
                continue
            new = string(old, "")
            is_wrapper = key != "value" and parents[-1] and _VALUE_KEY.fullmatch(key)
            # The path is as a second rewrite would see it.
            path = parents[-1] if is_wrapper else _path(parents[-1], name or new)
            has_new_key |= new != old
            has_equal_keys |= old_keys.setdefault(new, old) != old
        else:
            new = string(old, path) if token[1] else number(old, path)
            if key in _NAME_KEYS:
                names[-1] = new
        if new != old:
            pieces += text[copied : token.start()], _encoded(new)
            copied = token.start() + len(spelling)
    rewritten = "".join(pieces) + text[copied:]
    # Two spellings of one email become one key, and SQL refuses an object that repeats a key.
    if has_equal_keys or (has_new_key and canonical_arguments(text) == text):
        return canonical_arguments(rewritten) or rewritten
    return rewritten


def _name_ahead(text: str, position: int, string: Callable[[str, str], str]) -> str:
    found = _NAME_AFTER_VALUE.match(text, position)
    return string(_decoded(found[1]), "") if found else ""


def _path(parent: str, key: str) -> str:
    return (f"{parent}.{key}" if parent else key)[-256:]


def _skip_value(text: str, start: int, pieces: list[str]) -> int:
    """Where the text goes on after a dropped field, which takes one comma with it."""
    _, end = _DECODER.raw_decode(text, start)
    if comma := _COMMA.match(text, end):
        return comma.end()
    while not pieces[-1].strip():
        pieces.pop()
    pieces[-1] = pieces[-1].rstrip().removesuffix(",")
    return end


def _decoded(spelling: str) -> str:
    return str(_DECODER.decode(spelling)) if "\\" in spelling else spelling[1:-1]


def _encoded(value: str) -> str:
    # Half of a surrogate pair goes back to the escape that it came from.
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()
