"""The queries in sql/queries/, and how the values given for their parameters become typed ones.

A file's first comment line is its summary. A comment `$name kind = default: description` declares
a parameter, and the default is optional.
"""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from evalhouse.core.bundled import bundled
from evalhouse.core.config.ages import parse_time
from evalhouse.core.errors import EvalhouseError, suggest

_DECLARATION = re.compile(r"^-- \$(\w+) ([\w|]+)(?: = (\S+))?: (.+)$", re.MULTILINE)
_NAME = re.compile(r"[\w.-]+")


def _integer(text: str) -> int:
    if not 0 <= (number := int(text)) < 2**63:
        raise ValueError
    return number


def _number(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError
    return number


_KINDS: dict[str, tuple[Callable[[str], object], str]] = {
    "text": (str, "text"),
    "integer": (_integer, "a whole number from 0"),
    "number": (_number, "a number"),
    "time": (
        parse_time,
        "a time such as 2026-12-01 or 2026-12-01T09:00Z, or an age such as 7d or 12h",
    ),
}


@dataclass(frozen=True)
class Parameter:
    """`kind` is text, integer, number, time, or the allowed words joined by `|`."""

    name: str
    kind: str
    default: str | None
    description: str

    def value_of(self, given: object) -> object:
        """The value to bind. None stands for the default, which may itself be null."""
        text = self.default if given is None else str(given)
        if text is None or ("|" in self.kind and text in self.kind.split("|")):
            return text
        if self.kind not in _KINDS:
            raise self._refusal(text, self.kind.replace("|", " or "))
        parse, wanted = _KINDS[self.kind]
        try:
            return parse(text)
        except (ValueError, OverflowError):
            raise self._refusal(text, wanted) from None

    def _refusal(self, text: str, wanted: str) -> EvalhouseError:
        return EvalhouseError(f"The parameter '{self.name}' is '{text}'. It must be {wanted}.")


@dataclass(frozen=True)
class NamedQuery:
    name: str
    summary: str
    parameters: dict[str, Parameter]
    text: str

    @classmethod
    def read(cls, path: Path) -> Self:
        text = path.read_text(encoding="utf-8")
        declared = {each[1]: Parameter(*each.groups()) for each in _DECLARATION.finditer(text)}
        return cls(path.stem, text.partition("\n")[0].removeprefix("-- "), declared, text)

    def bind(self, given: Mapping[str, object]) -> dict[str, object]:
        """A typed value for every parameter: the given one, else its default."""
        for name in given:
            if name not in self.parameters:
                hint = suggest(name, self.parameters)
                raise EvalhouseError(f"{self.name} has no parameter '{name}'. {hint}")
        return {name: each.value_of(given.get(name)) for name, each in self.parameters.items()}


def named_queries() -> dict[str, NamedQuery]:
    paths = sorted(bundled("sql/queries").glob("*.sql"))
    return {path.stem: NamedQuery.read(path) for path in paths}


def named_query(name: str) -> NamedQuery:
    queries = named_queries()
    if name not in queries:
        raise EvalhouseError(
            f"No query is named '{name}'. {suggest(name, queries)} `evalhouse sql` lists them."
        )
    return queries[name]


def is_name(text: str) -> bool:
    """Whether the text is one word, and so no SQL."""
    return bool(_NAME.fullmatch(text))
