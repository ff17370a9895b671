"""One cell as text, a number, a score or a flag. A cell that is none raises `BadRecordError`.

A number from JSON or YAML arrives as `Raw`, which keeps its spelling: the id 1.10 is not 1.1.
"""

import math
import re
from collections.abc import Callable, Iterable
from datetime import date, time
from decimal import Decimal
from functools import cached_property

from msgspec import Raw

from evalhouse.core.errors import BadRecordError
from evalhouse.core.values import canonical_json

_DECIMAL_MARK = re.compile(r"\D*(?:0([.,])\d+|[\d.,' ]*([.,])(?:\d\d?|\d{4,}))\D*")
DAY_AND_MONTH = re.compile(
    r"(?:[A-Za-z]{2,9},? )?(?P<first>\d\d?)(?P<mark>[/.-]) ?(?P<second>\d\d?)(?P=mark) ?"
    r"(?P<year>\d{4}|(?<!-)\d\d)(?!\d)",
    re.ASCII,
)


class Habits:
    """A column's ways of writing. Its cells are fetched only if a cell needs the answer."""

    def __init__(
        self, cells: Callable[[], Iterable[object]] = tuple, likely_mark: str = "."
    ) -> None:
        self._cells = cells
        self.likely_mark = likely_mark

    def _texts(self) -> Iterable[str]:
        return (cell.strip() for cell in self._cells() if isinstance(cell, str))

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The marks that some cell uses where it cannot be separating thousands."""
        short = (text for text in self._texts() if len(text) < 50)
        return {found[1] or found[2] for found in map(_DECIMAL_MARK.fullmatch, short) if found}

    @cached_property
    def is_day_first(self) -> bool | None:
        """Whether dates put the day first. None if no date shows it, or if they disagree."""
        dates = filter(None, map(DAY_AND_MONTH.match, self._texts()))
        pairs = {(int(date["first"]), int(date["second"])) for date in dates}
        orders = {first > 12 for first, second in pairs if (first > 12) != (second > 12)}
        return orders.pop() if len(orders) == 1 else None


ALONE = Habits()
"""For a value that stands in no column."""


NOT_ENOUGH_EVIDENCE = "not enough evidence"

_YES = ("1", "pass", "passed", "yes", "y", "true", "correct", "success", "succeeded")
_NO = ("0", "fail", "failed", "no", "n", "false", "incorrect", "failure")
WORD_VALUES = dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0)
_THUMBS = {
    **dict.fromkeys(("up", "thumbs up", "positive", "\N{THUMBS UP SIGN}"), 1.0),
    **dict.fromkeys(("down", "thumbs down", "negative", "\N{THUMBS DOWN SIGN}"), 0.0),
}
_NO_VERDICT = {NOT_ENOUGH_EVIDENCE, "insufficient evidence", "abstain"}

_PLAIN_NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d{1,3})?")
_UNMISTAKABLE = re.compile(r"0\.[0-9]+|[0-9]+(?:\.[0-9][0-9]?)?")
_COMMA_DECIMAL = re.compile(r"[+-]?\d*,\d+(?:e[+-]?\d{1,3})?")
_DECIMAL_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([.,' ])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2019\u00a0\u202f\uff0e", "--'  .", "$€£¥")
_SHORTENED_ID = re.compile(r"\d[.,]\d+E\+\d\d")


def shown(value: object) -> str:
    """A cell as a message quotes it. A long one is left out: cutting could hide a secret's form."""
    text = parse_text(value) or ""
    return f"'{text}'" if len(text) <= 80 else f"a text of {len(text):,} characters"


def is_blank(value: object) -> bool:
    """Whether the cell is empty. NaN is how a data frame writes a blank."""
    return value is None or value != value or (isinstance(value, str) and not value.strip())


def parse_text(value: object, habits: Habits = ALONE) -> str | None:
    """Text as typed, and a list or object as canonical JSON."""
    if value is None or isinstance(value, str):
        return value if value and not value.isspace() else None
    if type(value) is int:
        return str(value)
    if isinstance(value, Raw):
        return bytes(value).decode()
    if is_blank(value):
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    return str(value) if isinstance(value, Decimal) else canonical_json(value)


def parse_name(value: object, habits: Habits = ALONE) -> str | None:
    """An id, name or version as typed, without the space around it."""
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, (dict, list)):
        raise BadRecordError(f"{shown(value)} is not a single value. Give one text.")
    return parse_text(value)


def parse_id(value: object, habits: Habits = ALONE) -> str | None:
    name = parse_name(value)
    if name and "E+" in name and _SHORTENED_ID.fullmatch(name):
        raise BadRecordError(
            f"{shown(name)} is an id that a spreadsheet rounded. "
            "Format the column as text and enter the ids again."
        )
    return name


def parse_number(value: object, habits: Habits = ALONE) -> float | None:
    """A finite number. Yes and no, in their usual spellings, are 1 and 0."""
    if isinstance(value, bool):
        return float(value)
    text = parse_name(value)
    if text is None:
        return None
    if (word := WORD_VALUES.get(text.lower().removesuffix("."))) is not None:
        return word
    number = _spelled_number(text, habits) if isinstance(value, str) else _stored_number(text)
    if not math.isfinite(number):
        raise BadRecordError(
            f"{shown(value)} is not a number. Write a number, pass or fail, or yes or no."
        )
    return number


def parse_score(value: object, habits: Habits = ALONE) -> float | None:
    """A score, or None for a stated "not enough evidence". A blank is an error."""
    if isinstance(value, str) and len(value) > 6 and _words(value) in _NO_VERDICT:
        return None
    score = parse_number(value, habits)
    if score is None:
        raise BadRecordError(
            f"it is blank. Write a number, pass or fail, or '{NOT_ENOUGH_EVIDENCE}'."
        )
    return score


def parse_rating(value: object, habits: Habits = ALONE) -> float | None:
    """A number, or a thumb: up is 1 and down is 0."""
    if isinstance(value, str) and (thumb := _THUMBS.get(_words(value))) is not None:
        return thumb
    return parse_number(value, habits)


def parse_flag(value: object, habits: Habits = ALONE) -> bool:
    """Yes or no. A blank is no."""
    text = (parse_name(value) or "no").lower().removesuffix(".0")
    if text not in WORD_VALUES:
        raise BadRecordError(f"{shown(value)} is neither yes nor no. Write one of them.")
    return bool(WORD_VALUES[text])


def _words(text: str) -> str:
    return " ".join(text.lower().replace("_", " ").replace("-", " ").split())


def _stored_number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _spelled_number(typed: str, habits: Habits) -> float:
    """The number that a person typed, or NaN."""
    if len(typed) > 100:
        return math.nan
    if _UNMISTAKABLE.fullmatch(typed):
        return float(typed)
    text = typed.translate(_TYPOGRAPHY).lower()
    is_percent = text.endswith("%")
    text = text.removesuffix("%").strip()
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    if unclear := _DECIMAL_OR_THOUSANDS.fullmatch(text):
        mark = unclear[1]
        is_usual = mark == habits.likely_mark == "." and "€" not in typed
        if habits.decimal_marks != {mark} and (habits.decimal_marks or not is_usual):
            raise BadRecordError(
                f"in {shown(typed)}, '{mark}' may mark decimals or thousands. "
                f"Write {text.replace(mark, '')} or {text.replace(mark, '.')}0."
            )
    if _COMMA_DECIMAL.fullmatch(text):
        text = text.replace(",", ".")
    elif not _PLAIN_NUMBER.fullmatch(text):
        if not (grouped := _GROUPED.fullmatch(text)):
            return math.nan
        text = f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}"
    # Decimal, so that 7% is the same number as 0.07.
    return float(Decimal(text) / 100 if is_percent else text)
