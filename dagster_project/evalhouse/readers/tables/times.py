"""One cell as an instant. A time without a zone is UTC."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from dateutil import parser

from evalhouse.core.errors import BadRecordError
from evalhouse.readers.tables.cells import ALONE, DAY_AND_MONTH, Habits, parse_name, shown

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_COUNT = re.compile(r"(\d{5}|\d{10}|\d{13}|\d{16}|\d{19})(?:[.,]\d+)?", re.ASCII)
_YEAR_FIRST = re.compile(r"\d{4}\D")
_MONTH_NAME = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
# dateutil reads GMT+2 as POSIX does, two hours west. People mean east.
_ZONE_DECORATION = re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)| ?\([A-Za-z ]+\)$|\[[\w/]+\]$")
# CST, IST and BST each name several zones.
_ZONE_HOURS = {"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "JST": 9, "EST": -5, "EDT": -4}
_ZONE_HOURS |= {"MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 2))  # noqa: DTZ001 (a text may name no zone)


def parse_time(value: object, habits: Habits = ALONE) -> datetime | None:
    """An aware UTC time from a date as people write it, an epoch count or a sheet's day count."""
    text = parse_name(value)
    if text is None:
        return None
    try:
        instant = _instant(text, habits)
        return instant.astimezone(UTC) if instant.tzinfo else instant.replace(tzinfo=UTC)
    except (ValueError, ArithmeticError):
        raise BadRecordError(
            f"{shown(value)} is not a time. Write it like 2026-12-01T09:00:00Z."
        ) from None


def _instant(text: str, habits: Habits) -> datetime:
    if len(text) > 100:
        raise ValueError(text)
    if text[4:5] != "-" and (count := _COUNT.fullmatch(text)):
        return _counted(Decimal(text.replace(",", ".")), digits=len(count[1]))
    if date := DAY_AND_MONTH.match(text):
        text = _iso_date(date, habits) + text[date.end() :].replace(",", "", 1)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return _spelled(" ".join(text.split()))


def _counted(count: Decimal, *, digits: int) -> datetime:
    if digits == 5:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(count * 86_400))
    return _EPOCH + timedelta(microseconds=int(count.scaleb(16 - digits)))


def _iso_date(date: re.Match[str], habits: Habits) -> str:
    first, second = int(date["first"]), int(date["second"])
    is_day_first = first > 12 if first == second or max(first, second) > 12 else habits.is_day_first
    if is_day_first is None:
        raise BadRecordError(
            f"in {shown(date[0])}, either number may be the month, and the other dates of the "
            "column do not settle it. Write dates like 2026-12-01."
        )
    day, month = (first, second) if is_day_first else (second, first)
    return f"{date['year'].rjust(3, '0').rjust(4, '2')}-{month:02}-{day:02}"


def _spelled(text: str) -> datetime:
    if not (_YEAR_FIRST.match(text) or _MONTH_NAME.search(text)):
        raise ValueError(text)
    text = _ZONE_DECORATION.sub("", text)
    # dateutil fills what is missing from a default, so a whole date is one that ignores it.
    one, other = (parser.parse(text, default=each, tzinfos=_zone_offset) for each in _DEFAULTS)
    if one != other:
        raise ValueError(text)
    return one


def _zone_offset(name: str | None, offset: int | None) -> int | None:
    if name is None or offset is not None:
        return offset
    if name not in _ZONE_HOURS:
        raise BadRecordError(f"'{name}' does not name one time zone. Write an offset like +02:00.")
    return _ZONE_HOURS[name] * 3600
