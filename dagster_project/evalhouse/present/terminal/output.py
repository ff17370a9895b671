"""Prints text and rows. Whatever came from a trace stays text, wherever it is printed."""

import csv
import shutil
import sys
from collections.abc import Iterable, Sequence
from dataclasses import astuple, fields
from decimal import Decimal
from enum import StrEnum
from typing import Any

from evalhouse.core.text import (
    markdown_table,
    markdown_text,
    number_text,
    printable,
    spreadsheet_text,
    wrapped,
)

_CELL_LENGTH = 300


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"


def say(text: str = "") -> None:
    print(printable(text))


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr)


def text_width() -> int:
    """Where to wrap prose. Piped output keeps each sentence on its line, for grep."""
    return shutil.get_terminal_size((1000, 0)).columns


def paragraph(text: str, indent: str = "") -> None:
    say("\n".join(wrapped(text, text_width(), indent)))


def print_rows(columns: Sequence[str], rows: Iterable[Sequence[Any]], format_: Format) -> None:
    match format_:
        case Format.JSON:
            _print_json(columns, rows)
        case Format.CSV:
            writer = csv.writer(sys.stdout, lineterminator="\n")
            writer.writerow(map(_csv_cell, columns))
            writer.writerows(map(_csv_cell, row) for row in rows)
        case Format.MARKDOWN:
            cells = (map(_markdown_cell, row) for row in rows)
            for line in markdown_table(list(map(_markdown_cell, columns)), cells):
                print(line)
        case Format.TABLE:
            _print_table(columns, list(rows))


def print_records(records: Sequence[dict[str, Any]], format_: Format) -> None:
    """Print one or more rows that have the same keys, in the same order."""
    print_rows(list(records[0]), [list(each.values()) for each in records], format_)


def print_objects(kind: type, objects: Iterable[Any], format_: Format) -> None:
    """Print any number of instances of one dataclass."""
    print_rows([each.name for each in fields(kind)], map(astuple, objects), format_)


def _print_json(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print("[", end="")
    for number, row in enumerate(rows):
        print("," if number else "", _json(dict(zip(columns, row, strict=True))), sep="\n", end="")
    print("\n]")


def _print_table(columns: Sequence[str], rows: list[Sequence[Any]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, column in enumerate(columns):
        is_number = any(_is_number(row[index]) for row in rows)
        justify = "right" if is_number else "left"
        table.add_column(Text(printable(column)), justify=justify, overflow="fold")  # type: ignore[arg-type]
    for row in rows:
        table.add_row(*(Text(_shortened(printable(_display(value)))) for value in row))
    console = Console(highlight=False)
    # Squeezing many columns into the terminal's width would leave a letter or two of each.
    if not console.is_terminal or console.width < 12 * len(columns):
        console.width = 10_000
    with console.capture() as capture:
        console.print(table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _shortened(text: str) -> str:
    return text if len(text) <= _CELL_LENGTH else f"{text[:_CELL_LENGTH]}…"


def _display(value: Any) -> str:
    return number_text(value) if isinstance(value, float) else _exact(value)


def _exact(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return _json(value).strip('"')


def _csv_cell(value: Any) -> str:
    return spreadsheet_text(printable(value)) if isinstance(value, str) else _exact(value)


def _markdown_cell(value: Any) -> str:
    return markdown_text(_display(value))


def _json(value: Any) -> str:
    import msgspec

    encoded = msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode(value).decode()
    return printable(encoded, escape="\\u{:04x}")
