"""Keeps the version behind a run out of what a reviewer reads."""

import re
from collections.abc import Iterable
from typing import Self

from evalhouse.core.storage.connections import Connection

HIDDEN = "[hidden]"

_NAMES = """
select distinct unnest([agent_version, prompt_version, model_name])
from (select distinct agent_version, prompt_version, model_name from agent_runs)
"""
# A version such as `2` or `new` is more often an amount or a word, which a reviewer needs.
_ORDINARY = re.compile(r"\d{1,5}(\.\d{1,2})?|[A-Za-z]{1,5}|unknown")
_INTRODUCED = r"((?i:version|agent|prompt|variant)\W{1,4})"
_NO_WORD_BEFORE, _NO_WORD_AFTER = r"(?<![^\W_])", r"(?![^\W_])"


class Blindfold:
    """Hides the names of versions, prompts and models in a text.

    All names are hidden in every run, or else what was hidden would tell the versions apart.
    """

    def __init__(self, names: Iterable[str | None]) -> None:
        self._names = sorted(filter(None, names), key=len, reverse=True)

    @classmethod
    def over(cls, db: Connection) -> Self:
        return cls(name for (name,) in db.execute(_NAMES).fetchall())

    def text(self, text: str, *, is_prose: bool = True) -> str:
        """Hide them. Outside prose, as in an id, even `2` or `new` is likely to be the version."""
        for name in self._names:
            if name in text:
                is_ordinary = is_prose and _ORDINARY.fullmatch(name)
                before = _INTRODUCED if is_ordinary else f"(){_NO_WORD_BEFORE}"
                text = re.sub(before + re.escape(name) + _NO_WORD_AFTER, rf"\1{HIDDEN}", text)
        return text
