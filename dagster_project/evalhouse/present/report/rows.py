"""Query results, and lists that know how much they leave out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from evalhouse.core.storage.connections import Connection

Record = dict[str, Any]
T = TypeVar("T")


@dataclass(frozen=True)
class Capped(Generic[T]):
    shown: Sequence[T] = ()
    left_out: int = 0

    def __iter__(self) -> Iterator[T]:
        return iter(self.shown)

    def __len__(self) -> int:
        return len(self.shown)

    @property
    def total(self) -> int:
        return len(self.shown) + self.left_out


def capped(items: Sequence[T], most: int) -> Capped[T]:
    return Capped(items[:most], max(len(items) - most, 0))


def records(db: Connection, query: str, **parameters: Any) -> list[Record]:
    result = db.execute(query, parameters)
    columns = [column[0] for column in result.description]
    return [dict(zip(columns, row, strict=True)) for row in result.fetchall()]
