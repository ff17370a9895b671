"""What pandas makes of a table's rows and times when it writes JSON."""

from collections.abc import Iterator
from typing import Any

import msgspec

from evalhouse.core.values import epoch_ns


def rows_of_columns(content: dict[str, Any], key: str) -> Iterator[dict[str, Any]]:
    """The rows of a dataframe that pandas wrote in its default layout, a column at a time."""
    columns = msgspec.convert(content, dict[str, dict[str, Any]])
    for index in columns[key]:
        yield {name: cells.get(index) for name, cells in columns.items()}


def time_ns(time: str | int | None) -> int | None:
    """The time in ns. pandas writes s, ms, µs or ns, and the size of a recent time tells which."""
    if not isinstance(time, int):
        return epoch_ns(time)
    while 0 < time < 2**63 // 1000:
        time *= 1000
    return time or None
