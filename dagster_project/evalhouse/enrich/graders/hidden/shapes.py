"""Decides checks on the shape of a text, where they come out alike whatever its pseudonyms hide."""

import re
import string
from functools import lru_cache
from typing import Any

from rapidfuzz.distance import Indel, LCSseq

from evalhouse.core.config.privacy import compile_pattern
from evalhouse.enrich.graders.hidden.values import NUMBER_KINDS, has_hidden, kind_holding
from evalhouse.ingest.redaction.redactor import PSEUDONYM

_ANY = ("abc", "X9-q/7_Zk2+Lm.4@t8Vw!0Yc5Nh#6Bd3Fg=1Js")
# Synthetic values that differ as much as the values of a kind can.
_SPECIMENS = {
    "email": ("a@b.io", "First.Last+99@mail.example.org"),
    "phone": ("5550100", "+44 (0)20-7946.0958"),
    "card": ("4000000000000002", "3782 822463-10005"),
    "iban": ("no9386011117947", "GB82 WEST 1234 5698 7654 32"),
    **dict.fromkeys(("account", "national_id"), ("10000", "AB-1234 5678.9012/34C")),
    "cvv": ("000", "1234"),
    "pin": ("0000", "123 456-789"),
    "name": ("li", "Anne-Marie O'Example Jr."),
    "address": ("elm", "Flat 2, 1024 Example Road, Exampleton EX1 2MP"),
    "birth_date": ("1/1/90", "September 30th, 2001"),
}
_SHORTEST, _LONGEST = 3, 60
_MASK = "\ufffc"
_PIECE = re.compile(
    r"(?P<syntax>\(\?P?<\w+>|\(\?[a-zA-Z-]*[:)]|\{[\d,]+\}|\\[AbBz]|[()|^$*+?])"
    r"|(?P<literal>(?:(?:[\w@%:/ -]|\\[^\w])(?![*+?{]))+|[\w@%:/ -]|\\[^\w])"
    r"|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]|\\[pPx]\{[^}]*\}|\\x..|\\[pP].|\\.|.",
    re.DOTALL,
)


def matches(pattern: str, text: str) -> bool | None:
    """Whether the pattern matches the original text. None if that depends on a hidden value.

    It does if it matches with quite different values in the pseudonyms' places. It does not if it
    fails even where they may stand for any of its classes, or for a literal that they could hold.
    """
    masked, search = PSEUDONYM.sub(_MASK * _LONGEST, text), _compiled(pattern).search
    results = [search(each) for each in (masked, _filled(text, 0), _filled(text, 1))]
    if any(results):
        return True if all(results) and search(PSEUDONYM.sub(_alphabet, text)) else None

    def relaxed(piece: re.Match[str]) -> str:
        literal = re.sub(r"\\(.)", r"\1", piece["literal"] or "")
        is_fixed = any(map(str.isalnum, literal)) and not kind_holding(literal.strip(" -"), text)
        return piece[0] if piece["syntax"] or is_fixed else f"(?:{piece[0]}|{_MASK}+)"

    # A mask is no word, so a word boundary beside it has to be waived.
    loose = _PIECE.sub(lambda p: f"(?:\\b|{_MASK})" if p[0] == r"\b" else relaxed(p), pattern)
    return None if has_hidden(text) and _compiled(loose).search(masked) else False


def length_range(text: str) -> tuple[int, int]:
    """The shortest and the longest that the original text is likely to have been."""
    clear, count = PSEUDONYM.subn("", text)
    return len(clear) + count, len(clear) + count * _LONGEST


def similarity_range(found: str, wanted: str) -> tuple[float, float]:
    """The least and the greatest Indel similarity of the originals of two aligned texts."""
    if not has_hidden(found, wanted):
        return (score := round(Indel.normalized_similarity(found, wanted), 9)), score
    clear = [PSEUDONYM.sub("", text) for text in (found, wanted)]
    hidden = [[each[0] for each in PSEUDONYM.finditer(text)] for text in (found, wanted)]
    common, shared = LCSseq.similarity(*clear), LCSseq.similarity(*hidden)
    unshared = len(hidden[0]) + len(hidden[1]) - 2 * shared
    scores = []
    for size in range(_SHORTEST, _LONGEST + 1):
        sizes = [len(text) + size * len(values) for text, values in zip(clear, hidden, strict=True)]
        least = common + size * shared
        scores += [2 * n / sum(sizes) for n in (least, min(least + size * unshared, *sizes))]
    return round(min(scores), 9), round(max(scores), 9)


def _alphabet(pseudonym: re.Match[str]) -> str:
    """Every letter and digit that it may hide, for a pattern that forbids some."""
    return string.digits + ("" if pseudonym[1] in NUMBER_KINDS else string.ascii_letters)


def _filled(text: str, number: int) -> str:
    return PSEUDONYM.sub(lambda each: _SPECIMENS.get(each[1], _ANY)[number], text)


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> Any:
    return compile_pattern("regex", pattern)
