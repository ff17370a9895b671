"""Lists that know how much they leave out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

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
