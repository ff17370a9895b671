"""Rewrites the keys and scalars of JSON text in place, so that all other bytes stay."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from evalhouse.core.values import canonical_arguments
from evalhouse.ingest.redaction.names import meaning_of

_OPENING = re.compile(r'\s*[{\["]')
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_TOKEN = re.compile(rf"({_STRING})(\s*+:\s*+)?|-?\d[\d.eE+-]*+|[{{}}\[\]]|true|false|null")
_COMMA = re.compile(r"\s*+,\s*+")
# A field given as a pair, as in {"name": "password", "value": ...} and in OTLP's attributes.
_NAME_KEYS = ("name", "key", "field", "label", "header")
# What a browser tool types into, as in {"selector": "#password", "text": ...}.
_INPUT_KEYS = ("selector", "element", "locator")
_PASSWORD_INPUT = re.compile(r"(?i:pass(?:word|code|phrase))")
_HEADER_KEYS = ("columns", "headers", "header")
_LIST_END = re.compile(r"\s*+\]")
_VALUE_KEY = re.compile(r"(?:(?:string|int|array)_?)?values?")
_NAME_AFTER_VALUE = re.compile(
    rf'(?:{_STRING}|[\d.]++)\s*+,\s*+"(?i:{"|".join(_NAME_KEYS)})"\s*+:\s*+({_STRING})'
)
# Numbers stay text, because Python refuses to convert very long ones.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)


@dataclass(slots=True)
class _Open:
    """An object or a list that is not yet closed."""

    path: str
    is_list: bool
    is_row: bool = False
    """Whether it stands in a list."""
    name: str = ""
    """What an object that is a pair calls its value."""
    is_password_input: bool = False
    header: list[str] | None = None
    """The names of the columns, in a table of lists."""
    items: list[str] = field(default_factory=list)

    def path_of_item(self, *, is_last: bool) -> str:
        """The path of a list's next item, which a flag, a pair or a header may name."""
        place = len(self.items)
        previous = self.items[-1] if place else ""
        is_pair = self.is_row and place == 1 and is_last
        header = self.header if self.is_row and self.header else ()
        name = header[place] if place < len(header) else ""
        if not meaning_of(name) and (previous.startswith("--") or is_pair):
            name = previous
        return _path(self.path, name) if name and meaning_of(name) else self.path

    def note_header(self, closed: "_Open") -> None:
        """Take a list that has just closed for the header, if it is the first row or named so."""
        if self.header is None and (self.is_list or closed.path.endswith(_HEADER_KEYS)):
            names = [meaning_of(each) is not None for each in closed.items]
            self.header = [] if self.is_list and names == [True, False] else closed.items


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
    parents = [_Open("", is_list=False)]
    path = key = ""
    copied = position = 0
    old_keys: dict[str, str] = {}
    has_new_key = has_equal_keys = False
    while token := _TOKEN.search(text, position):
        position = token.end()
        spelling = token[1] or token[0]
        parent = parents[-1]
        if spelling in "{[":
            is_list = spelling == "["
            # Rows share their table's header, and a list in a row has none.
            header = parent.header if is_list and not parent.is_row else None
            parents.append(_Open(path, is_list, is_row=parent.is_list and is_list, header=header))
            key = ""
            continue
        if spelling in "}]":
            path, key = parents.pop().path, ""
            if parent.items:
                parents[-1].note_header(parent)
            continue
        old = _decoded(spelling) if token[1] else spelling
        if token[2]:
            key = old.lower()
            name = parent.name or _name_ahead(text, position, string) if key == "value" else ""
            if parent.is_password_input and key in ("text", "value"):
                name = "password"
            if is_dropped and any(is_dropped(_path(parent.path, n)) for n in (old, name or old)):
                pieces.append(text[copied : token.start()])
                copied = position = _skip_value(text, position, pieces)
                continue
            new = string(old, "")
            is_wrapper = key != "value" and parent.path and _VALUE_KEY.fullmatch(key)
            # The path is as a second rewrite would see it.
            path = parent.path if is_wrapper else _path(parent.path, name or new)
            has_new_key |= new != old
            has_equal_keys |= old_keys.setdefault(new, old) != old
        else:
            own_path = path
            if parent.is_list:
                own_path = parent.path_of_item(is_last=bool(_LIST_END.match(text, position)))
            new = string(old, own_path) if token[1] else number(old, own_path)
            if parent.is_list:
                parent.items.append(new)
            elif key in _NAME_KEYS and not (parent.name and meaning_of(parent.name)):
                parent.name = new
            elif key in _INPUT_KEYS and _PASSWORD_INPUT.search(new):
                parent.is_password_input = True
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
