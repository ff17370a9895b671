"""Values that only their name gives away, such as whatever stands under `password`."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from evalhouse.ingest.redaction.credentials import credential, is_placeholder
from evalhouse.ingest.redaction.identifiers import phone
from evalhouse.ingest.redaction.rules import Finding, Rule

Meaning = Literal["secret", "token", "phone"]
"""A `token` is secret only if it looks random: models and pagination have tokens too."""

# How a name ends. `_` stands for any way of joining words.
_ENDINGS: dict[Meaning, str] = {
    "secret": (
        "pass(?:word|wd|phrase|code)(?:_(?:hash|confirmation))?|secret|authorization|cookie|cv[vc]"
        "|(?:api|secret|private|access|account|subscription|signing|encryption)_key"
        "|(?:access|refresh|auth|api|session|bearer)_token"
    ),
    "token": "token|credentials?|pwd",
    "phone": "(?:(?:tele)?phone|mobile|fax)(?:_(?:number|no))?",
}
_SECRET, _TOKEN, _PHONE = (ending.replace("_", "[ _.-]?") for ending in _ENDINGS.values())
# In a contract or a JSON Schema, the value stands one key below its name.
_OPERATOR = r"(?:\.(?:equals|one_of|const|enum))?"
_ENDING = re.compile(
    f"(?:(?P<secret>{_SECRET})|(?P<token>{_TOKEN})|(?P<phone>{_PHONE})){_OPERATOR}$"
)
_HARMLESS_NAME = re.compile(
    r"^(?:outcomes|cohorts|tool_versions)\."
    r"|(?:page|next|continuation|pagination|sync|idempotency|client|[be]os|pad|stop)[ _.-]?token$"
    r"|(?:prior|pre|payment|return|requires|needs)[ _-]?authorization$"
)

_SCHEME = re.compile(r"\s*(?i:(bearer)|basic|token) ")
_RANDOM = re.compile(r"(?!/)[\w~+/=-]{8}[\w.~+/=:-]{8,}", re.ASCII)
_PHONE_NUMBER = re.compile(r"\+?\(?\d(?:[ ().-]{0,2}\d){6,14}(?![0-9A-Za-z])", re.ASCII)
_NOT_VALUES = {"null", "none", "nil", "true", "false", "str", "string", "required", "[]", "|", ">"}

# What stands between the two halves of {'name': 'password', 'value': ...}, also in YAML.
_QUOTES = r"[\\\"']{0,8}+"
_PAIRED_VALUE = (
    rf"{_QUOTES}[,\r\n]\s{{0,40}}+{_QUOTES}value{_QUOTES} ?[:=]"
    rf"(?:\s{{0,40}}+\{{?\s{{0,40}}+{_QUOTES}string_?value{_QUOTES} ?[:=])?"
)
_NAMED = re.compile(
    rf"(?=[a-fmprst])(?:{_SECRET}|{_TOKEN}|{_PHONE})"
    r"(?:[\\\"'*\]]{0,8}+[ \t]{0,8}+(?P<sign>=>|:(?!//)|=(?!=))(?:\*\*(?= ))?"
    rf"|(?P<pair>{_PAIRED_VALUE})"
    r"|(?<=password) (?:is|was|to):?(?= ))[ \t]*+",
    re.ASCII | re.IGNORECASE,
)
_QUOTED = re.compile(r"""(?:\[|b)?(\\{0,15}["'`])((?:(?!(?<!\\)\1).)*+)""")
# It ends where the next parameter starts, and is no object, list or link.
_WORD = re.compile(
    r"(?![{\[]|https?://)(?:(?i:bearer|basic|token) +)?"
    r"""(?:[^\s"'\\&;,]++|[&;,](?![\w-]{1,40}[=:]))*+"""
)
_LINE = re.compile(r"""(?:[^\r\n"'\\#]++|(?<! )#)*+""")
_YAML_BLOCK = re.compile(r"[|>][\d+-]{0,2}+[ \t\r]*+\n( ++)(.*+(?:(?:\r?\n)++\1.*+)*+)")
_LONGEST_REREAD = 256  # Labels inside a longer harmless value would each read all of it again.
_NAME_SIGNS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"


@lru_cache(maxsize=4096)
def _meaning(name: str) -> Meaning | None:
    ending = _ENDING.search(name)
    if not ending or _HARMLESS_NAME.search(name[: ending.end(ending.lastgroup or 0)]):
        return None
    return next(meaning for meaning in _ENDINGS if ending[meaning])


def meaning_of(name: str) -> Meaning | None:
    """What a field of this name holds, if it is sensitive."""
    return _meaning(name[-100:].lower())


def named_value(meaning: Meaning, value: str, start: int = 0) -> Finding | None:
    """The sensitive part of a value whose name has this meaning."""
    if meaning == "phone":
        number = _PHONE_NUMBER.match(value)
        return phone(start, number[0]) if number else None
    scheme = _SCHEME.match(value)
    rest = value[scheme.end() if scheme else 0 :].lstrip()
    start, value = start + len(value) - len(rest), rest.rstrip()
    if is_placeholder(value) or value.lower() in _NOT_VALUES:
        return None
    if meaning == "token" and not scheme and not _RANDOM.fullmatch(value):
        return None
    if scheme and scheme[1]:
        return start, start + len(value), "api_key", value
    return credential(start, value)


def _find_named_values(text: str) -> Iterator[Finding]:
    position = 0
    while label := _NAMED.search(text, position):
        position = label.end()
        before = text[max(label.start() - 60, 0) : label.start()]
        lead = before.rstrip(_NAME_SIGNS)
        sign = label["sign"] or label["pair"]
        ending = label[0].partition(sign)[0] if sign else "password"
        name = before[len(lead) :] + ending.rstrip("\\\"'*] \t")
        if not (meaning := meaning_of(name)):
            continue
        if quoted := _QUOTED.match(text, position):
            start, value = quoted.start(2), quoted[2]
        elif (block := _YAML_BLOCK.match(text, position)) and len(block[1]) > _indent(lead):
            start, value = block.start(2), block[2]
        elif meaning == "phone":
            start, value = position, text[position : position + 50]
        else:
            is_key = label["sign"] == ":" and name.islower() and lead.rstrip(" -")[-1:] in "\n"
            is_yaml = is_key and meaning == "secret"
            start, value = position, _bare_value(label, name, is_yaml=is_yaml)
        if finding := named_value(meaning, value, start):
            position = finding[1]
            yield finding
        elif not quoted and len(value) > _LONGEST_REREAD:
            position = start + len(value)


def _indent(lead: str) -> int:
    line = lead.rpartition("\n")[2]
    return len(line) - len(line.lstrip(" -"))


def _bare_value(label: re.Match[str], name: str, *, is_yaml: bool) -> str:
    """The value after a label, where no quotes say how far it goes."""
    word = _after(label, _WORD)
    if (name.lower().endswith("cookie") and "=" in word) or (is_yaml and word.isalpha()):
        return _after(label, _LINE)
    word = word.rstrip(".,;:)]}")
    is_plain_word = word.rstrip("!?").replace("-", "").isalpha() and word[1:].islower()
    # In "the password is wrong" there is no password.
    return "" if is_plain_word and not (label["sign"] or label["pair"]) else word


def _after(label: re.Match[str], pattern: re.Pattern[str]) -> str:
    found = pattern.match(label.string, label.end())
    return found[0] if found else ""


_PADDING = r"""(?:[\s\\"'`*\[\]]|\\[nrt])*"""
NAMED_VALUES = Rule(
    rf"(?i:(?:{_SECRET}|{_PHONE}){_PADDING}[:=]|password (?:is|was|to)"
    rf"|(?:{_SECRET}|{_PHONE}|{_TOKEN})(?:\\*[\"']{_PADDING}[,}}]|,?{_PADDING}value)"
    rf"|(?:{_TOKEN}){_PADDING}[:=]>?{_PADDING}(?:[^\s\d]|[\w~+/=\\-]{{8}}))",
    _find_named_values,
)
