"""The queries in sql/queries/.

A file's first comment line is its summary. A comment `$name kind = default: description` declares
a parameter, and the default is optional.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from evalhouse.core.bundled import bundled
from evalhouse.core.errors import EvalhouseError, suggest
from evalhouse.present.queries.parameters import Parameter

_DECLARATION = re.compile(r"^-- \$(\w+) ([\w|]+)(?: = (\S+))?: (.+)$", re.MULTILINE)
_NAME = re.compile(r"[\w.-]+")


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
