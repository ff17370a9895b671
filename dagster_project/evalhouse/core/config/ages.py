"""Lengths of time as evalhouse.yml gives them, such as 30d, and times as commands take them."""

import re
from datetime import UTC, datetime, timedelta

FOREVER = "forever"

_AGE = re.compile(r"(\d{1,4}) ?([smhdw])", re.ASCII)
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def parse_age(name: str, stated: str) -> timedelta | None:
    """The length that the key `name` states, or None for `forever`."""
    if stated == FOREVER:
        return None
    if not (found := _AGE.fullmatch(stated)):
        raise ValueError(
            f"`{name}` is '{stated}', which is not an age. Write up to four digits and one of "
            f"the units s, m (minutes), h, d and w, as in 30d, or else {FOREVER}"
        )
    return timedelta(**{_UNITS[found[2]]: int(found[1])})


def parse_time(text: str, now: datetime | None = None) -> datetime:
    """A time in ISO 8601, which is in UTC unless it says otherwise, or an age such as 7d."""
    if age := _AGE.fullmatch(text):
        return (now or datetime.now(UTC)) - timedelta(**{_UNITS[age[2]]: int(age[1])})
    time = datetime.fromisoformat(text)
    return time if time.tzinfo else time.replace(tzinfo=UTC)
