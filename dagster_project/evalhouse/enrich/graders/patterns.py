"""Makes a contract's regular expression fit redacted text."""

import re

from evalhouse.ingest.redaction.redactor import PSEUDONYM, Redactor

# A run of characters that stand for themselves, else one piece of syntax.
_PIECE = re.compile(
    rf"(?P<literal>(?:{PSEUDONYM.pattern}|[\w@%:/ -]|\\[^\w]|\.(?![*+?{{]))+)"
    r"|\[(?:\\.|[^\]\\])*\]|\\.|.",
    re.DOTALL,
)
_ESCAPED_PSEUDONYM = r"\\\[\w+:[0-9a-f]{16}\\\]"
_BOUNDARY_AT_PSEUDONYM = re.compile(rf"(?:\\b)?({_ESCAPED_PSEUDONYM})(?:\\b)?")
_SHAPES = {"email": r"@", "phone|card|iban": r"(?:\\d|\[0-9\])\{(?:[3-9]|\d\d)"}


def redacted_pattern(pattern: str, redactor: Redactor) -> str:
    """The pattern with each value that it spells out replaced by that value's pseudonym."""

    def redact(piece: re.Match[str]) -> str:
        plain = re.sub(r"\\(.)", r"\1", piece["literal"] or "")
        redacted = redactor.text(plain)
        return re.escape(redacted) if PSEUDONYM.search(redacted) else piece[0]

    return _BOUNDARY_AT_PSEUDONYM.sub(r"\1", _PIECE.sub(redact, pattern))


def hidden_kinds(pattern: str) -> list[str]:
    """The kinds of value that the pattern may describe by their shape, which a pseudonym lacks."""
    shaped = (kinds for kinds, shape in _SHAPES.items() if re.search(shape, pattern))
    return [kind for kinds in shaped for kind in kinds.split("|")]
