"""Recognises a hidden value on the other side of a comparison, and what could be a part of one."""

import re
from collections.abc import Iterator
from functools import lru_cache

from evalhouse.ingest.redaction.redactor import PSEUDONYM, Redactor

NUMBER_KINDS = ("phone", "card", "account", "national_id", "cvv", "pin")
"""The kinds whose values may have been numbers."""

_LONGEST_VALUE = 150
_LONGEST_NUMBER = 45
# A text that was one bare number is stored as its pseudonym in quotes, since it may be JSON.
_QUOTED_NUMBER = re.compile(rf'\A"(?!\[email:)({PSEUDONYM.pattern})"\Z')
_STARTS = re.compile(r"(?<![0-9A-Za-z])\S")
_ENDS = re.compile(r"\S(?![0-9A-Za-z])")
_CAPITALISED = r"[^\W\d_a-z][^\W\d_]*\.?"
_GROUPS = r"[+(]?\d{3,6}(?:\)?[ .-]\d{3,6})?"
# What a text must look like to be some of the words of a value of each kind.
_PARTS = {
    kind: re.compile(pattern)
    for kind, pattern in {
        "phone": r"\+\d{1,3}|[+(]?\d{3,4}\)?(?:[ .-]\d{3,4})?",
        **dict.fromkeys(("card", "account", "national_id"), _GROUPS),
        "iban": rf"[A-Z]{{2}}\d\d|[A-Z]{{4}}|{_GROUPS}",
        "email": r"[\w.+-]*@[\w.-]*|[\w-]+(?:\.[a-z]{2,})+",
        "name": _CAPITALISED,
        "address": rf"(?:(?:{_CAPITALISED}|\d\w*),? ?){{1,4}}",
        "birth_date": r"\d{1,4}|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*(?: \d+)?",
        "api_key": r"\w{2,10}[-_]",
    }.items()
}


def digest_of(pseudonym: str) -> str:
    return pseudonym[-17:-1]


def has_hidden(*texts: str) -> bool:
    return any("[" in text and PSEUDONYM.search(text) for text in texts)


def aligned(
    found: str, wanted: str, redactor: Redactor, *, is_loose: bool = False
) -> tuple[str, str]:
    """Both texts, with each value that they share spelt alike: in clear, if either has it so.

    The result is for comparing only. It must never be stored or quoted.

    Args:
        is_loose: Whether the comparison ignores letter case and closing punctuation.
    """
    found, wanted = (_QUOTED_NUMBER.sub(r"\1", text) for text in (found, wanted))
    in_found, in_wanted = _pseudonyms(found), _pseudonyms(wanted)
    spellings = in_found | in_wanted
    for hidden, others, text in ((in_found, in_wanted, wanted), (in_wanted, in_found, found)):
        if sought := hidden.keys() - others.keys():
            kinds = {hidden[digest][1:-18] for digest in sought}
            clear = _clear_values(text, redactor, is_loose, kinds <= {*NUMBER_KINDS, "iban"})
            spellings |= {digest: clear[digest] for digest in sought & clear.keys()}

    def spelt(text: str) -> str:
        return PSEUDONYM.sub(lambda each: spellings[digest_of(each[0])], text)

    return spelt(found), spelt(wanted)


def is_same(found: str, wanted: str, redactor: Redactor) -> bool:
    return len(set(aligned(found, wanted, redactor))) == 1


def as_words(text: str) -> str:
    """The text with each pseudonym as one odd word, so that `email` is not found in its kind."""
    return PSEUDONYM.sub(lambda each: f"x{digest_of(each[0])}x", text)


def kind_holding(part: str, text: str) -> str | None:
    """The kind of a value hidden in `text` of which `part` could be a part."""
    kinds = (each[1] for each in PSEUDONYM.finditer(text))
    return next((k for k in kinds if k in _PARTS and _PARTS[k].fullmatch(part.strip())), None)


def hides(what: str) -> str:
    """The reason of an abstention."""
    return f"Redaction hides {what}. Expect the whole value, or list its kind in `privacy.keep`."


def _pseudonyms(text: str) -> dict[str, str]:
    return {digest_of(each[0]): each[0] for each in PSEUDONYM.finditer(text)}


@lru_cache(maxsize=64)
def _clear_values(
    text: str, redactor: Redactor, is_loose: bool, of_numbers: bool
) -> dict[str, str]:
    """Each stretch of the text that could be a value, by the digests that it could have."""
    values: dict[str, str] = {}
    for value in _stretches(text, _LONGEST_NUMBER if of_numbers else _LONGEST_VALUE):
        if of_numbers and not value[-1].isdigit():
            continue
        forms = [value]
        if is_loose and not of_numbers:
            forms = [value.lower(), value.upper(), value.title(), f"{value}!", value]
        values |= {digest: form for form in forms for digest in redactor.digests(form)}
    return values


def _stretches(text: str, longest: int) -> Iterator[str]:
    """Each stretch that cuts no word, and each whole word however long."""
    for clear in PSEUDONYM.split(text)[::2]:
        yield from (word.strip(".,;:\"'`") or word for word in clear.split())
        for start in _STARTS.finditer(clear):
            ends = _ENDS.finditer(clear, start.start(), start.start() + longest)
            yield from (clear[start.start() : end.end()] for end in ends)
