"""Lines up two sequences of steps."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from rapidfuzz.distance import Indel

Pairing = tuple[int | None, int | None]
"""A position in each sequence. None stands opposite a step that only one of them has."""


class Key(NamedTuple):
    """What is compared of a step."""

    kind: str
    name: str
    detail: Hashable
    status: str


def distance(old: Sequence[Key], new: Sequence[Key]) -> int:
    """How many steps must be added or removed to turn one path into the other."""
    return Indel.distance(old, new)


def align(old: Sequence[Key], new: Sequence[Key]) -> list[Pairing]:
    """Pair equal steps; between those, steps of one name; and between those, steps of one kind.

    Paths with equally many turns of the user are lined up turn by turn.
    """
    old_turns, new_turns = _turns(old), _turns(new)
    if len(old_turns) != len(new_turns):
        old_turns, new_turns = [range(len(old))], [range(len(new))]
    return [
        pairing
        for left, right in zip(old_turns, new_turns, strict=True)
        for pairing in _align(old, new, left, right, len(Key._fields))
    ]


def _turns(keys: Sequence[Key]) -> list[range]:
    starts = [place for place, key in enumerate(keys) if key.kind == "user"]
    return [range(*ends) for ends in pairwise([0, *starts, len(keys)])]


def _align(
    old: Sequence[Key], new: Sequence[Key], left: range, right: range, width: int
) -> Iterator[Pairing]:
    """Match on the first `width` fields of the keys, then within each gap on fewer."""
    if not (left and right and width):
        yield from zip_longest(left, ())
        yield from zip_longest((), right)
        return
    matches = Indel.editops([old[i][:width] for i in left], [new[j][:width] for j in right])
    i = j = 0
    for block in matches.as_matching_blocks():
        yield from _align(old, new, left[i : block.a], right[j : block.b], width - 1)
        i, j = block.a + block.size, block.b + block.size
        yield from zip(left[block.a : i], right[block.b : j], strict=True)
