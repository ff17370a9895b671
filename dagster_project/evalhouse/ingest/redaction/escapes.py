"""Text as a reader sees it, for escaped text that is not whole JSON: a repr, or a cut-off line."""

import re
from bisect import bisect_right
from collections.abc import Callable

# Any number of backslashes, as each level of nesting doubles them.
_ESCAPE = re.compile(r"\\(?<!\\\\)\\*+([nrt/]|u[0-9A-Fa-f]{4})")
_SIGNS = {"n": "\n", "r": "\r", "t": "\t", "/": "/"}


def unescaped(text: str) -> tuple[str, Callable[[int], int]]:
    """The decoded text, and a map from its offsets to those of `text`. Quotes stay escaped."""
    offsets, shifts = [0], [0]

    def decode(escape: re.Match[str]) -> str:
        code = escape[1]
        shifts.append(shifts[-1] + len(escape[0]) - 1)
        offsets.append(escape.end() - shifts[-1])
        return _SIGNS.get(code) or chr(int(code[1:], 16))

    def original(offset: int) -> int:
        return offset + shifts[bisect_right(offsets, offset) - 1]

    return _ESCAPE.sub(decode, text), original
