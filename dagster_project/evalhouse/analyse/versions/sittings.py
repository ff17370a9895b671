"""Splits a version's suite runs into sittings: the separate times that the suite was run.

A sitting is found from when and how its runs arrived, and never from how they did.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from pathlib import PurePath
from statistics import median
from typing import NamedTuple

from evalhouse.core.versions import natural_key

_LEAST_PAUSE_SECONDS = 60
_USUAL_GAPS_IN_A_PAUSE = 10

# A run without a time is placed with the others of its file, or else where it was loaded.
SECONDS_AND_FILE = """
epoch(coalesce(
    started_at, min(started_at) over (partition by agent_version, source_file, loaded_at), loaded_at
)),
source_file || ' ' || epoch_us(loaded_at)
"""


class Run(NamedTuple):
    """A suite run, with what it shows of the code behind it. None is not recorded."""

    number: int
    task: str
    trial: str | None
    seconds: float
    file: str
    model: str | None
    prompt_version: str | None
    system_prompt: int | None = None
    """A hash of the text."""
    tool_versions: str = "{}"
    environment: str = "{}"
    """Each a JSON object of names and versions."""


Sitting = Sequence[Run]


def in_order(runs: Sequence[Run]) -> list[Run]:
    """By time, then by the name of the file, and then as they are given."""
    files = {run.file for run in runs}
    by_name = sorted(files, key=lambda f: (natural_key(str(PurePath(f).with_suffix(""))), f))
    places = {file: place for place, file in enumerate(by_name)}
    return sorted(runs, key=lambda run: (run.seconds, places[run.file]))


def sittings(runs: Sequence[Run]) -> list[Sitting]:
    """Split runs that are in the order of time. A sitting mostly repeats the last one's tasks.

    A stretch that mostly has other tasks, such as the next shard of a suite, continues it.
    """
    seams = {0, len(runs), *_pauses(runs), *_restarts(runs)}
    for field in (
        "file",
        "model",
        "prompt_version",
        "system_prompt",
        "tool_versions",
        "environment",
    ):
        seams.update(_handovers(runs, [getattr(run, field) for run in runs]))
    found: list[list[Run]] = []
    seen: set[str] = set()
    for start, end in pairwise(sorted(seams)):
        tasks = {run.task for run in runs[start:end]}
        if not found or 2 * len(tasks & seen) >= min(len(tasks), len(seen)):
            found.append([])
            seen = set()
        found[-1] += runs[start:end]
        seen |= tasks
    return list(found)


def _pauses(runs: Sequence[Run]) -> list[int]:
    """The places at which nothing was run for unusually long."""
    gaps = [later.seconds - run.seconds for run, later in pairwise(runs)]
    pause = max(_LEAST_PAUSE_SECONDS, _USUAL_GAPS_IN_A_PAUSE * median(gaps or [0]))
    return [place for place, gap in enumerate(gaps, start=1) if gap > pause]


def _restarts(runs: Sequence[Run]) -> Iterator[int]:
    """The places at which a task's trial comes round again, after half a suite of other runs."""
    reach = len({run.task for run in runs}) / 2
    last: dict[tuple[str, str | None], int] = {}
    for place, run in enumerate(runs):
        if place - last.get((run.task, run.trial), place) > reach:
            last.clear()
            yield place
        last[run.task, run.trial] = place


def _handovers(runs: Sequence[Run], values: Sequence[Hashable]) -> Iterator[int]:
    """The places at which one value ends for good and another begins, if either spans tasks."""
    last = {value: place for place, value in enumerate(values)}
    pairs = set(zip(values, (run.task for run in runs), strict=True))
    tasks = Counter(value for value, _ in pairs)
    seen = set(values[:1])
    for place, (before, value) in enumerate(pairwise(values), start=1):
        if value not in seen and last[before] < place and max(tasks[before], tasks[value]) > 1:
            yield place
        seen.add(value)
