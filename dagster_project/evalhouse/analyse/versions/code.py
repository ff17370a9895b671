"""Finds the sittings that ran other code than the newest: another model or prompt."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from evalhouse.analyse.versions.prompts import Prompt, is_rewritten
from evalhouse.analyse.versions.sittings import Sitting
from evalhouse.core.text import first_few, one_line

_FIELDS = ("system_prompt", "prompt_version", "model")
_PROMPTS_READ = 30
_TASKS_BEYOND_CHANCE = 6
_LEAST_TASKS = {"prompt_version": 1, "model": 3}

_ByTask = Mapping[str, set[Any]]
PromptReader = Callable[[Sequence[int]], list[Prompt]]
"""Gives the system prompts that have these hashes."""


class Difference(NamedTuple):
    """Why a sitting is not the version's code any more, as in the table `replaced_runs`."""

    kind: str
    reason: str


def other_code(sittings: Sequence[Sitting], read: PromptReader) -> dict[int, Difference]:
    """The numbers of the sittings whose code is not the newest, and how it differs.

    Each is compared, task by task, with the latest runs of the newest code. So a change that was
    taken back still pools with what came before it.
    """
    values = {field: [_by_task(each, field) for each in sittings] for field in _FIELDS}
    together = {field: [set().union(*each.values()) for each in values[field]] for field in _FIELDS}
    newest: dict[str, dict[str, set[Any]]] = {field: {} for field in _FIELDS}
    found = {}
    for number in reversed(range(len(sittings))):
        changes = {}
        for field in _FIELDS:
            before, after = values[field][number], newest[field]
            if field == "system_prompt":
                changes[field] = "the system prompt changed" * _has_new_prompt(before, after, read)
            else:
                changes[field] = _swap(field, before, after, together[field])
        if kinds := [field for field in _FIELDS if changes[field]]:
            found[number] = Difference(kinds[0], " and ".join(map(changes.__getitem__, kinds)))
        else:
            newest = {field: values[field][number] | newest[field] for field in _FIELDS}
    return found


def _by_task(sitting: Sitting, field: str) -> dict[str, set[Any]]:
    values = defaultdict(set)
    for run in sitting:
        if (value := getattr(run, field)) is not None:
            values[run.task].add(value)
    return dict(values)


def _has_new_prompt(before: _ByTask, after: _ByTask, read: PromptReader) -> bool:
    shared = sorted(before.keys() & after.keys(), key=lambda t: (zlib.crc32(t.encode()), t))
    first, second = ([min(side[t]) for t in shared[:_PROMPTS_READ]] for side in (before, after))
    if all(before[task] & after[task] for task in shared):
        return False
    if len(set().union(*before.values())) == 1 and len(before) > 1:
        # Nothing is filled in by task, so a rerun of a single task shows as much as three do.
        first, second = first * 3, second * 3
    return is_rewritten(read(first), read(second))


def _swap(field: str, before: _ByTask, after: _ByTask, together: Sequence[set[Any]]) -> str:
    """Words on a value that has taken another's place, if one has.

    An agent that routes or falls back only adds values, or uses both in some sitting.
    """
    old, new = set().union(*before.values()), set().union(*after.values())
    gone, come, shared = old - new, new - old, before.keys() & after.keys()
    tasks = sum(bool(before[task] & gone and after[task] & come) for task in shared)
    is_routed = bool(old & new) or any(used & gone and used & come for used in together)
    if tasks < (_TASKS_BEYOND_CHANCE if is_routed else min(_LEAST_TASKS[field], len(before) or 1)):
        return ""
    listed = (first_few([one_line(each, 60) for each in sorted(side)], 3) for side in (gone, come))
    return f"the {field.replace('_', ' ')} changed from {' to '.join(listed)}"
