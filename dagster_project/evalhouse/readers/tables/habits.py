"""What the rest of a column says about a cell that could be read in two ways."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property

_DECIMAL_MARK = re.compile(r"\D*(?:0([.,])\d+|[\d.,' ]*([.,])(?:\d\d?|\d{4,}))\D*")
DAY_AND_MONTH = re.compile(
    r"(?:[A-Za-z]{2,9},? )?(?P<first>\d\d?)(?P<mark>[/.-]) ?(?P<second>\d\d?)(?P=mark) ?"
    r"(?P<year>\d{4}|(?<!-)\d\d)(?!\d)",
    re.ASCII,
)


class Habits:
    """A column's ways of writing. Its cells are fetched only if a cell needs the answer."""

    def __init__(self, cells: Callable[[], Iterable[object]] = tuple) -> None:
        self._cells = cells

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
