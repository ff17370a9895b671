"""What every file type is reduced to: numbered rows of named cells."""

import codecs
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Rejection

Row = tuple[int, tuple[str, ...], Sequence[Any]]
"""The line on which the row starts, its columns' names, and one cell for each."""


@dataclass(frozen=True)
class Table:
    """One file, or one sheet of a workbook.

    Attributes:
        rows: Starts a pass over the rows. An ambiguous date or number takes a second pass.
        header: The names that all rows share, or None where each row has its own.
        decimal_mark: The likely one, where a column's own cells do not show it.
    """

    rows: Callable[[], Iterator[Row | Rejection]]
    header: tuple[str, ...] | None = None
    sheet: str | None = None
    decimal_mark: str = "."


def decode_text(content: bytes) -> tuple[str, bool]:
    """The text, and whether the bytes stop in the middle of a character."""
    try:
        # UTF-16 without its mark is valid UTF-8 with a NUL after each letter.
        if b"\0" in content[:2]:
            raise UnicodeDecodeError("utf-8", content, 0, 1, "NUL")
        text, used = codecs.utf_8_decode(content, "strict", False)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise BadRecordError(
            f"The file is not UTF-8 text (line {line}). Save it as UTF-8, which Excel calls "
            "'CSV UTF-8', or as .xlsx."
        ) from None
    return text, used < len(content)
