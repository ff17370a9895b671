"""Finds where a text holds a phrase, however the two are typeset."""

import re
import unicodedata

Place = tuple[int, int]
"""Where a mention starts and ends."""

# Scripts that put no spaces between words, and Hangul, whose particles join their word.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003ffff]"
)
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2212", "''\"\"---")
_CURRENCY = r"(?:[a-z]{0,2}[$€£¥₹₩₽]|usd|eur|gbp|chf|jpy|cad|aud|inr)"
_NUMBER = re.compile(rf"(?:{_CURRENCY} ?)?\.?\d")
_DIGITS_BEFORE = re.compile(r"(?:\d[.,]|(?<!\w)\.)\Z")
_DIGITS_AFTER = re.compile(r"(?!\.0+(?!\d))[.,]\d")
# After a word or a number, a dash is a hyphen, a range or a subtraction.
_MINUS_BEFORE = re.compile(
    r"(?:(?<![a-z\d_%)-])-|(?:[=:]|\bis) - |(?<![\d%] )(?<!plus or )\b(?:minus|negative) )"
    rf"(?:{_CURRENCY} ?)?\Z"
)
_LONGEST_SIGN = 16
_CONTRACTED_NOT = re.compile(r"(?<=n)'t\b")


def plain(text: str) -> str:
    """The text without typographic variants and bold marks."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return text.replace("**", "")


def normalised(text: str) -> str:
    """The plain text in lower case, on one line with single spaces."""
    return " ".join(plain(text).casefold().split())


def normalised_lines(text: str) -> str:
    """As `normalised`, but a line break stays one, since it ends a clause."""
    if "\n" not in text:
        return normalised(text)
    return "\n".join(filter(None, map(normalised, text.split("\n"))))


def mentions(text: str, phrase: str) -> list[Place]:
    """Where the phrase stands without cutting a word, or a number from its digits or its sign."""
    line, places = text.replace("\n", " "), []
    start = line.find(phrase)
    while start >= 0:
        end = start + len(phrase)
        cuts_a_word = _is_inside_word(text, start) or _is_inside_word(text, end)
        if not (cuts_a_word or _CONTRACTED_NOT.match(text, end) or _cuts_number(text, start, end)):
            places.append((start, end))
        start = line.find(phrase, start + 1)
    return places


def _cuts_number(text: str, start: int, end: int) -> bool:
    if text[end - 1].isdigit() and _DIGITS_AFTER.match(text, end):
        return True
    if text[start] == "-" and _NUMBER.match(text, start + 1, end):
        return start > 0 and text[start - 1].isdigit()  # -5 is not in 3-5
    if not _NUMBER.match(text, start, end):
        return False
    return bool(
        (text[start].isdigit() and _DIGITS_BEFORE.search(text, max(start - 2, 0), start))
        or _MINUS_BEFORE.search(text, max(start - _LONGEST_SIGN, 0), start)
    )


def _is_inside_word(text: str, place: int) -> bool:
    return 0 < place < len(text) and _is_in_word(text[place - 1]) and _is_in_word(text[place])


def _is_in_word(character: str) -> bool:
    is_word = character.isalnum() or unicodedata.category(character) in ("Mn", "Mc")
    return is_word and not _UNSPACED.match(character)
