"""Keeps users' text from acting as anything else in a terminal, a spreadsheet or Markdown."""

import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

# Control characters other than tab and newline, and the marks that reorder text.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&@$]|(?<![^\W_])_|_(?![^\W_])")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def printable(text: str, escape: str = "\\x{:02x}") -> str:
    return _UNPRINTABLE.sub(lambda match: escape.format(ord(match[0])), text)


def spreadsheet_text(text: str) -> str:
    """The text with a leading apostrophe, if a spreadsheet would run it as a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
    return f"'{text}" if is_formula else text


def markdown_text(text: str) -> str:
    """The text on one line, with no character that starts markup or ends a table cell."""
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(printable(text).split()))


def markdown_table(columns: Sequence[str], rows: Iterable[Iterable[str]]) -> Iterator[str]:
    """The lines of a table. The cells are Markdown already: see `markdown_text`."""
    for cells in chain([columns, ["---"] * len(columns)], rows):
        yield f"| {' | '.join(cells)} |"


def number_text(value: float | None, *, signed: bool = False) -> str:
    """The number as people read it: three significant digits, and no exponent."""
    if value is None:
        return ""
    if not math.isfinite(value):
        return str(value)
    if abs(value) < 1e-9:  # what rounding leaves of a zero
        return "0"
    decimals = min(max(2 - math.floor(math.log10(abs(value))), 0), 9)
    text = f"{value:{'+' if signed else ''}.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def counted_kinds(counts: Mapping[str, int], nouns: Mapping[str, str]) -> str:
    """Such as `2 tasks, 1 label`, for the keys of `nouns` whose count is not zero."""
    return ", ".join(counted(counts[key], noun) for key, noun in nouns.items() if counts[key])


def first_few(names: Sequence[str], most: int, total: int | None = None) -> str:
    """Such as `a, b and 3 more`. Give the `total` if these are only the first of the names."""
    rest = (total or len(names)) - most
    more = f" and {rest:,} more" if rest > 0 else ""
    return ", ".join(names[:most]) + more


def one_line(text: str, length: int = 200) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[:length]}…"


def wrapped(text: str, width: int, indent: str = "") -> list[str]:
    """Wrap the text. No line starts with `::`, which a CI runner would take for a command."""
    line = one_line(text, len(text)).replace(" ::", "\N{NO-BREAK SPACE}::")
    return textwrap.wrap(
        line,
        width,
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
