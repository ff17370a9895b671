"""Chooses the traits that mark failure, and leaves out those that say the same again."""

import math
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field

from evalhouse.analyse.failures.traits import KINDS

_LEAST_RATIO = 2
_LEAST_Z_OF_FAULT, _LEAST_Z_OF_PATH = 2.0, 3.0
_SAME_SHARE = 0.9
_MOST_CANDIDATES, _MOST_PATHS = 60, 5


@dataclass(frozen=True)
class Count:
    """How many failed and how many successful runs there are, or have some trait."""

    failed: int
    successful: int


@dataclass
class Group:
    """A trait, and the others that nearly the same failed runs have."""

    trait: str
    also: list[str] = field(default_factory=list)


def z_score(hits: int, runs: int, other_hits: int, other_runs: int) -> float:
    """How many pooled standard errors one share lies above another. 0 if that cannot be said."""
    if not (runs and other_runs and 0 < hits + other_hits < runs + other_runs):
        return 0.0
    pooled = (hits + other_hits) / (runs + other_runs)
    error = math.sqrt(pooled * (1 - pooled) * (1 / runs + 1 / other_runs))
    return (hits / runs - other_hits / other_runs) / error


def candidates(counts: Mapping[str, Count], total: Count, known: Container[str] = ()) -> list[str]:
    """The traits that failed runs have at least twice as often as successful ones, and not by luck.

    A fault that no successful run has needs no more evidence. Faults come first, by kind, and then
    paths, the most telling first.

    Args:
        known: Faults that mark failure over a longer time. They need no evidence either, since in
            the midst of an outage the successful runs have its fault too.
    """

    def z_of(trait: str) -> float:
        count = counts[trait]
        return z_score(count.failed, total.failed, count.successful, total.successful)

    def marks_failure(trait: str) -> bool:
        count = counts[trait]
        if count.failed and _is_fault(trait) and trait in known:
            return True
        if not count.failed or (
            count.failed * total.successful < _LEAST_RATIO * count.successful * total.failed
        ):
            return False
        if _is_fault(trait):
            return not count.successful or z_of(trait) >= _LEAST_Z_OF_FAULT
        return z_of(trait) >= _LEAST_Z_OF_PATH

    def rank(trait: str) -> tuple[float, int, int, str]:
        place = list(KINDS).index(kind_of(trait))
        return 0 if _is_fault(trait) else -z_of(trait), place, -counts[trait].failed, trait

    marking = [trait for trait in counts if kind_of(trait) in KINDS and marks_failure(trait)]
    largest = sorted(marking, key=lambda trait: (-counts[trait].failed, trait))[:_MOST_CANDIDATES]
    return sorted(largest, key=lambda trait: (not _is_fault(trait), rank(trait)))


def groups_of(ranked: Iterable[str], failed: Mapping[frozenset[str], int]) -> list[Group]:
    """One group for each of the `candidates` that adds something to those before it.

    A fault whose runs are nearly those of an earlier group joins that group. A path is left out
    unless most of its runs are in no earlier group.

    Args:
        failed: How many failed runs have each combination of the candidates.
    """
    groups: list[Group] = []
    members: dict[str, set[frozenset[str]]] = {}
    covered: set[frozenset[str]] = set()

    def size(combinations: Iterable[frozenset[str]]) -> int:
        return sum(failed[each] for each in combinations)

    for trait in ranked:
        own = {each for each in failed if trait in each}
        same = (
            group
            for group in groups
            if size(own & members[group.trait]) >= _SAME_SHARE * size(own | members[group.trait])
        )
        paths = sum(not _is_fault(group.trait) for group in groups)
        if _is_fault(trait) and (twin := next(same, None)):
            twin.also.append(trait)
        elif _is_fault(trait) or (paths < _MOST_PATHS and 2 * size(own - covered) > size(own)):
            groups.append(Group(trait))
            members[trait] = own
            covered |= own
    return groups


def kind_of(trait: str) -> str:
    return trait.partition(":")[0]


def _is_fault(trait: str) -> bool:
    return KINDS[kind_of(trait)].is_fault
