"""Which tools a name in a contract stands for."""

import re
from collections.abc import Iterable
from functools import cache

_ANY_CASE_AND_PREFIX = r"(?i)(?:.*(?:__|[./:]))?"


class ToolNames:
    """Matches a contract's names, in which `*` is any text, with the tools that were called."""

    def __init__(self, called: Iterable[str]) -> None:
        self._called = sorted(called)
        self._found = cache(self._find)

    def permitted(self, name: str) -> list[str]:
        """The tools that a rule lets through by this name. Another server's namesake is not one."""
        return self._found(name, "")

    def restricted(self, name: str) -> list[str]:
        """The tools that a rule restricts by this name, also as `server__name` or `ns.Name`."""
        return self._found(name, _ANY_CASE_AND_PREFIX)

    def _find(self, name: str, prefix: str) -> list[str]:
        pattern = re.compile(prefix + ".*".join(map(re.escape, name.split("*"))), re.DOTALL)
        others = [tool for tool in self._called if tool != name and pattern.fullmatch(tool)]
        return [name, *others]
