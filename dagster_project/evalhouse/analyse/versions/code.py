"""Finds the sittings that ran other code than the newest: another model, prompt or tool."""

import json
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from evalhouse.analyse.versions.notes import UNSURE
from evalhouse.analyse.versions.prompts import Prompt, template_change
from evalhouse.analyse.versions.sittings import Sitting
from evalhouse.core.text import first_few, one_line

_FIELDS = ("system_prompt", "prompt_version", "model")
_GROUPS = ("tool_versions", "environment")
_PROMPTS_READ = 30
_TASKS_BEYOND_CHANCE = 6
_LEAST_TASKS = {"model": 3}
_PROMPT_CHANGES = {
    "system_prompt": "the system prompt changed",
    "passage": "the system prompt changed in a passage that may be retrieved text",
}

_ByTask = Mapping[str, set[Any]]
PromptReader = Callable[[Sequence[int]], list[Prompt]]
"""Gives the system prompts that have these hashes."""


class _Sign(NamedTuple):
    """Something that runs show of their code: a field, or the entry `name` of a group."""

    field: str
    name: str = ""


class Difference(NamedTuple):
    """Why a sitting is not the version's code any more, as in the table `replaced_runs`."""

    kind: str
    reason: str


def other_code(sittings: Sequence[Sitting], read: PromptReader) -> dict[int, Difference]:
    """The numbers of the sittings whose code is not the newest, and how it differs.

    Each is compared, task by task, with the latest runs of the newest code. So a change that was
    taken back still pools with what came before it.
    """
    shown = list(map(_signs_by_task, sittings))
    signs = sorted({sign for each in shown for sign in each}, key=_place)
    together = {s: [set().union(*each.get(s, {}).values()) for each in shown] for s in signs}
    signs = [sign for sign in signs if not _is_volatile(sign, together[sign])]
    newest: dict[_Sign, dict[str, set[Any]]] = {sign: {} for sign in signs}
    found = {}
    for number, own in reversed(list(enumerate(shown))):
        changes: list[Difference] = []
        for sign in signs:
            before, after = own.get(sign, {}), newest[sign]
            if sign.field != "system_prompt":
                changes += _swap(sign, before, after, together[sign])
            elif kind := _prompt_change(before, after, read):
                changes.append(Difference(kind, _PROMPT_CHANGES[kind]))
        if changes:
            surest = min((change.kind for change in changes), key=UNSURE.__contains__)
            found[number] = Difference(surest, " and ".join(each.reason for each in changes))
        else:
            newest = {sign: own.get(sign, {}) | newest[sign] for sign in signs}
    return found


def _signs_by_task(sitting: Sitting) -> dict[_Sign, dict[str, set[Any]]]:
    values: dict[_Sign, dict[str, set[Any]]] = defaultdict(dict)
    fields = list(map(_Sign, _FIELDS))
    for run in sitting:
        entries = [(sign, getattr(run, sign.field)) for sign in fields]
        for group in _GROUPS:
            entries += _entries(group, getattr(run, group))
        for sign, value in entries:
            if value is not None:
                values[sign].setdefault(run.task, set()).add(value)
    return dict(values)


@lru_cache(maxsize=256)
def _entries(group: str, text: str) -> list[tuple[_Sign, str]]:
    return [(_Sign(group, name), str(value)) for name, value in json.loads(text).items()]


def _place(sign: _Sign) -> tuple[int, str]:
    return (*_FIELDS, *_GROUPS).index(sign.field), sign.name


def _is_volatile(sign: _Sign, by_sitting: Sequence[set[Any]]) -> bool:
    """Whether an entry of the environment is new in every sitting, as a host's name may be."""
    is_always_new = all(one.isdisjoint(other) for one, other in pairwise(by_sitting))
    return sign.field == "environment" and len(by_sitting) > 2 and is_always_new


def _prompt_change(before: _ByTask, after: _ByTask, read: PromptReader) -> str | None:
    shared = sorted(before.keys() & after.keys(), key=lambda t: (zlib.crc32(t.encode()), t))
    first, second = ([min(side[t]) for t in shared[:_PROMPTS_READ]] for side in (before, after))
    if all(before[task] & after[task] for task in shared):
        return None
    if len(set().union(*before.values())) == 1 and len(before) > 1:
        # Nothing is filled in by task, so a rerun of a single task shows as much as three do.
        first, second = first * 3, second * 3
    return template_change(read(first), read(second))


def _swap(
    sign: _Sign, before: _ByTask, after: _ByTask, together: Sequence[set[Any]]
) -> Iterator[Difference]:
    """The change, if one value has taken another's place.

    An agent that routes or falls back only adds values, or uses both in some sitting.
    """
    old, new = set().union(*before.values()), set().union(*after.values())
    gone, come, shared = old - new, new - old, before.keys() & after.keys()
    tasks = sum(bool(before[task] & gone and after[task] & come) for task in shared)
    is_routed = bool(old & new) or any(used & gone and used & come for used in together)
    least = min(_LEAST_TASKS.get(sign.field, 1), len(before) or 1)
    if tasks >= (_TASKS_BEYOND_CHANCE if is_routed else least):
        listed = (first_few([one_line(v, 60) for v in sorted(side)], 3) for side in (gone, come))
        name = sign.field.replace("_", " ")
        name = f"{name} entry {one_line(sign.name, 60)}" if sign.name else name
        yield Difference(sign.field, f"the {name} changed from {' to '.join(listed)}")
