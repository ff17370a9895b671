"""Keeps the version behind a run out of what a reviewer reads."""

import json
import re
from collections.abc import Iterable
from typing import Self
from urllib.parse import quote

from evalhouse.core.storage.connections import Connection

HIDDEN = "[hidden]"

_NAMES = """
select distinct unnest([agent_version, prompt_version, model_name])
from (select distinct agent_version, prompt_version, model_name from agent_runs)
"""
# A version such as `2` or `new` is more often an amount or a word, which a reviewer needs.
_ORDINARY = re.compile(r"\d{1,5}(\.\d{1,2})?|[a-z]{1,5}|unknown")
# Escapes of JSON, of addresses and of terminals end in a letter or digit, and still end a word.
_ESCAPE = r"\\[bfnrt]|\\u[0-9a-f]{4}|%[0-9a-f]{2}|\[[\d;]*m"
_WORD_START, _WORD_END = rf"{_ESCAPE}|(?<![^\W_])", r"(?![^\W_])"
_INTRODUCTION = rf"(?:version|agent|prompt|variant)(?:{_ESCAPE}|\W){{1,6}}"
# The `v2` of /api/v2/orders, example.com/v2/orders or GET /v2/orders is the version of an API.
_NUMBERED = re.compile(r"v\d+(\.\d+)?")
_API_VERSION = rf"""(?:api|\w\.[a-z]{{2,}}|:\d+|(?<![^\s"'`(]))\\?/{_NUMBERED.pattern}(?=\\?/)"""


class Blindfold:
    """Hides the names of versions, prompts and models in a text, in any letter case.

    All names are hidden in every run, or else what was hidden would tell the versions apart.
    """

    def __init__(self, names: Iterable[str | None]) -> None:
        spellings = {
            spelling.lower()
            for name in filter(None, names)
            for spelling in (name, json.dumps(name)[1:-1], quote(name, safe=""))
        }
        self._names = sorted(sorted(spellings), key=len, reverse=True)

    @classmethod
    def over(cls, db: Connection) -> Self:
        return cls(name for (name,) in db.execute(_NAMES).fetchall())

    def text(self, text: str, *, is_prose: bool = True) -> str:
        """Hide them. Outside prose, as in an id, even `2` or `new` is likely to be the version."""
        lowered = text.lower()
        for name in (name for name in self._names if name in lowered):
            before = _INTRODUCTION if is_prose and _ORDINARY.fullmatch(name) else _WORD_START
            pattern = f"(?P<before>{before}){re.escape(name)}{_WORD_END}"
            if is_prose and _NUMBERED.fullmatch(name):
                pattern = f"{_API_VERSION}|{pattern}"
            text = re.sub(pattern, _hidden, text, flags=re.IGNORECASE)
        return text


def _hidden(found: re.Match[str]) -> str:
    return found[0] if found["before"] is None else found["before"] + HIDDEN
