"""What a value must look like to be what its name says: a PIN is digits, a password anything."""

import re

from evalhouse.ingest.redaction import identifiers
from evalhouse.ingest.redaction.credentials import class_changes, credential, is_placeholder
from evalhouse.ingest.redaction.rules import Finding

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_DATE = r"(?:19|20)\d\d[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d"
_NOT_A_DATE = rf"(?!(?:{_DATE})(?![\d-]))"
_CODE = r"[A-Za-z]{0,6}-?\d[0-9A-Za-z]{0,33}+(?:[-/.]\d[0-9A-Z]{0,20}+| \d{2,12}+\b){0,8}"
_SHAPES = {
    "phone": rf"{_NOT_A_DATE}\+?\(?\d(?:[ \u00a0()./-]{{0,3}}\d){{6,14}}",
    "card": r"\d(?:[ \u00a0.-]{0,3}\d){11,18}",
    "account": rf"{_NOT_A_DATE}(?!\d+\.\d\d?\b){_CODE}",
    "national_id": rf"{_NOT_A_DATE}(?!\d+\.\d+(?![\d.]))(?:[A-Z]{{2}}(?: \d\d){{3}} [A-D]|{_CODE})",
    "cvv": r"\d{3,4}",
    "pin": r"\d{3}[ -]\d{3}|\d(?:[ -]\d){3,7}|\d{4,12}",
    "birth_date": (
        rf"(?:{_DATE})(?:T[\d:.+Z-]{{5,24}})?|\d\d?[-/.]\d\d?[-/.]\d\d|(?:19|20)\d{{6}}"
        r"|(?<=\()(?:19|20)\d\d, \d\d?, \d\d?"
        rf"|(?:{_MONTH} {_DAY}|{_DAY}[ -](?:of )?{_MONTH})(?:,?[ -]\d{{4}})?"
    ),
}
SHAPES = {
    meaning: re.compile(rf"(?:(?<![\w.-])|(?<=%2[Bb]))(?:{shape})(?![\w@%]|[.,-]\d|-\w)", re.ASCII)
    for meaning, shape in _SHAPES.items()
}
"""The meanings whose values have a shape, which also says where a value ends."""

_MIN_DIGITS = {"account": 4, "national_id": 5}
_SCHEME = re.compile(r"\s*(?i:(bearer)|basic|token) ")
_TOKEN = re.compile(r"(?!/|\d{4}-\d\d-\d\d)[\w~+/=%-]{6}[\w.~+/=:%-]*", re.ASCII)
_NO_PASSWORD = re.compile(
    r"[\d.%/]{1,5}|\d+\.\d+|[/~].*|.*\s.*|(?i:yes|no|ok|(?:pass|fail)(?:ed)?)"
)
_STREET = re.compile(
    r"(?:^|[,\n] ?)(?:\d[\w/-]{0,8},? (?:[^\W\d]{2}|\d+(?:st|nd|rd|th) )"
    r"|(?:[^\W\d][\w.'-]{0,30}+ ){0,3}[^\W\d]{3,40}+\.?,? \d{1,5}[a-zA-Z]?\b)"
)
_LETTERS = re.compile(r"[^\W\d_]")
_NOT_VALUES = {
    *("null", "none", "nil", "true", "false", "undefined", "unknown", "n/a", "-"),
    *("str", "string", "required", "optional", "[]", "{}", "|", ">"),
}


def named_value(meaning: str, value: str, start: int = 0) -> Finding | None:
    """The private part of a whole value whose name has this meaning."""
    if meaning in SHAPES:
        return shaped_value(meaning, SHAPES[meaning].search(value[:80]), start)
    scheme = _SCHEME.match(value) if meaning in ("secret", "token") else None
    rest = value[scheme.end() if scheme else 0 :].lstrip()
    start, value = start + len(value) - len(rest), rest.rstrip()
    if is_placeholder(value) or value.lower() in _NOT_VALUES:
        return None
    if meaning in ("name", "street", "address"):
        is_it = _STREET.search(value) if meaning == "address" else _LETTERS.search(value)
        kind = "name" if meaning == "name" else "address"
        return (start, start + len(value), kind, value) if is_it and "@" not in value else None
    if meaning == "cursor":
        is_signed = value.startswith("eyJ") and "." in value
        return (start, start + len(value), "secret", value) if is_signed else None
    if scheme or _can_be_secret(meaning, value):
        return credential(start, value, is_bearer=bool(scheme and scheme[1]))
    return None


def shaped_value(meaning: str, found: re.Match[str] | None, offset: int = 0) -> Finding | None:
    """The finding for a match of `SHAPES[meaning]`. An IBAN or a card stays one under any name."""
    if not found:
        return None
    start, value = offset + found.start(), found[0]
    if meaning == "phone":
        return identifiers.phone(start, value)
    if meaning == "card":
        return identifiers.card(start, value)
    if meaning == "account" and (known := identifiers.iban_or_card(found.string, found.start())):
        return start, offset + known[1], known[2], known[3]
    if sum(map(str.isdigit, value)) < _MIN_DIGITS.get(meaning, 0):
        return None
    return start, start + len(value), meaning, value


def _can_be_secret(meaning: str, value: str) -> bool:
    if meaning == "secret":
        return True
    if meaning == "pass":
        return not _NO_PASSWORD.fullmatch(value)
    if not _TOKEN.fullmatch(value):
        return False
    if meaning == "key":
        return len(value) >= 12 and class_changes(value) >= 3
    has_digits_and_letters = not value.isdigit() and any(map(str.isdigit, value))
    return len(value) >= 16 or (
        has_digits_and_letters and class_changes(value) >= 1 + (len(value) < 8)
    )
