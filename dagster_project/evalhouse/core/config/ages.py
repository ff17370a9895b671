"""Lengths of time as evalhouse.yml gives them, such as 30d."""

import re
from datetime import timedelta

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
