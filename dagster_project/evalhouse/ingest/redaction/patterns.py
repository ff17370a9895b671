"""Redacts a contract's regular expression, and leaves its syntax as it is."""

import re
from collections.abc import Callable

from evalhouse.ingest.redaction.rules import KIND

_PSEUDONYM = rf"\[{KIND}:[0-9a-f]{{16}}\]"
# A run of characters that stand for themselves, else one piece of syntax.
_PIECE = re.compile(
    rf"(?P<literal>(?:{_PSEUDONYM}|[\w@%:/ -]|\\[^\w]|\.(?![*+?{{]))+)"
    r"|\[(?:\\.|[^\]\\])*\]|\\.|.",
    re.DOTALL,
)
ESCAPED_PSEUDONYM = r"\\\[\w+:[0-9a-f]{16}\\\]"
_BOUNDARY_AT_PSEUDONYM = re.compile(rf"(?:\\b)?({ESCAPED_PSEUDONYM})(?:\\b)?")


def redacted_pattern(pattern: str, redact_text: Callable[[str], str]) -> str:
    """The pattern with each value that it spells out replaced by that value's pseudonym."""

    def redact(piece: re.Match[str]) -> str:
        plain = re.sub(r"\\(.)", r"\1", piece["literal"] or "")
        redacted = redact_text(plain)
        return re.escape(redacted) if re.search(_PSEUDONYM, redacted) else piece[0]

    return _BOUNDARY_AT_PSEUDONYM.sub(r"\1", _PIECE.sub(redact, pattern))
