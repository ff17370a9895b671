"""What a baseline's own trials of a task vary in, which is no news in a candidate."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import msgspec

from evalhouse.analyse.diffs.alignment import Key
from evalhouse.analyse.diffs.paths import Path, PathStep

Occurrence = tuple[Key, int]
"""A step, and how many equal ones come before it."""


def arguments_of(step: PathStep) -> dict[str, Any] | None:
    """A call's named arguments. None if it has none, or they are not an object."""
    if step.kind != "tool" or not (step.detail or "").startswith("{"):
        return None
    try:
        return msgspec.json.decode(step.detail or "", type=dict[str, msgspec.Raw])
    except (msgspec.DecodeError, RecursionError):
        return None


class Variation:
    """The distinct paths of one baseline on one task.

    Attributes:
        best: Those that did best. A candidate is lined up with the nearest of them.
        reads_arguments: If not, it only matters which calls have equal arguments.
        free_arguments: The (tool, argument) pairs to which no two of the best trials gave the
            same value, such as a query in the model's own words.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        fewest = min(path.failures for path in paths)
        self.best = [path for path in paths if path.failures == fewest]
        self.reads_arguments = len(self.best) > 1
        self.free_arguments = _free_arguments(self.best) if self.reads_arguments else set()
        self._free_tools = {tool for tool, _ in self.free_arguments}
        self.trials = {path.run_id: self.keys(path) for path in paths}

    def keys(self, path: Path) -> list[Key]:
        return [Key(step.kind, step.name, self._detail(step), step.status) for step in path.steps]

    def has_as_many(self, key: Key, count: int) -> bool:
        return any(counts[key] >= count for counts in self._counts)

    def has_as_few(self, key: Key, count: int) -> bool:
        return any(counts[key] <= count for counts in self._counts)

    def newly_ordered(self, keys: Sequence[Key], moved: Collection[Key], run_id: str) -> set[Key]:
        """The `moved` steps that swapped order with a step of `run_id`, as in no baseline trial."""
        new, old = _places(keys), self._trial_places[run_id]
        shared = [step for step in new if step in old]

        def is_new_order(first: Occurrence, second: Occurrence) -> bool:
            return old[first] > old[second] and not any(
                first in places and places[first] < places.get(second, -1)
                for places in self._trial_places.values()
            )

        found: set[Key] = set()
        for index, step in enumerate(shared):
            if (
                step[0] in moved
                and step[0] not in found
                and (
                    any(is_new_order(shared[before], step) for before in reversed(range(index)))
                    or any(is_new_order(step, after) for after in shared[index + 1 :])
                )
            ):
                found.add(step[0])
        return found

    @cached_property
    def _counts(self) -> list[Counter[Key]]:
        return [Counter(keys) for keys in self.trials.values()]

    @cached_property
    def _trial_places(self) -> dict[str, dict[Occurrence, int]]:
        return {run_id: _places(keys) for run_id, keys in self.trials.items()}

    def _detail(self, step: PathStep) -> str | tuple[tuple[str, bytes | None], ...] | None:
        if step.kind == "user":  # A simulated user words each reply anew.
            return None
        if step.name not in self._free_tools or (arguments := arguments_of(step)) is None:
            return step.detail
        return tuple(
            (name, None if (step.name, name) in self.free_arguments else bytes(value))
            for name, value in arguments.items()
        )


def _places(keys: Sequence[Key]) -> dict[Occurrence, int]:
    seen: Counter[Key] = Counter()
    places = {}
    for place, key in enumerate(keys):
        places[key, seen[key]] = place
        seen[key] += 1
    return places


def _free_arguments(paths: Sequence[Path]) -> set[tuple[str, str]]:
    trials_with_value: Counter[tuple[str, str, bytes]] = Counter()
    paths_with_argument: Counter[tuple[str, str]] = Counter()
    for path in paths:
        values = {
            (step.name, name, bytes(value))
            for step in path.steps
            for name, value in (arguments_of(step) or {}).items()
        }
        trials_with_value.update(dict.fromkeys(values, path.trials))
        paths_with_argument.update({value[:2] for value in values})
    agreed = {value[:2] for value, trials in trials_with_value.items() if trials > 1}
    return {argument for argument, count in paths_with_argument.items() if count > 1} - agreed
