"""The order of agent versions, and which of them a build compares."""

import re
from collections import defaultdict
from itertools import combinations, pairwise

from duckdb import DuckDBPyConnection

UNKNOWN = "unknown"
MOST_VERSIONS_FOR_ALL_PAIRS = 8

_NUMBER = re.compile(r"([0-9]+)")

_FIRST_RUNS = """
select agent_version, epoch_us(min(started_at)), epoch_us(min(loaded_at))
from agent_runs
group by all
order by min(load_order), agent_version
"""


def ordered_versions(db: DuckDBPyConnection) -> list[str]:
    """Oldest first: by the start of their first run, else as they were loaded.

    Names that came in one load and differ only in numbers are in natural order, v2 before v10.
    A version without any time keeps its place, and the others fill the remaining places by time.
    """
    rows = db.execute(_FIRST_RUNS).fetchall()
    started = {version: started_at for version, started_at, _ in rows}
    series = {version: (loaded_at, *_NUMBER.split(version)[::2]) for version, _, loaded_at in rows}
    members = defaultdict(list)
    for version in sorted(series, key=natural_key, reverse=True):
        members[series[version]].append(version)
    loaded = [members[each].pop() for each in series.values()]
    timed = iter(sorted((v for v in loaded if started[v] is not None), key=started.__getitem__))
    return [version if started[version] is None else next(timed) for version in loaded]


def default_pairs(db: DuckDBPyConnection, baseline: str | None) -> list[tuple[str, str]]:
    """(baseline, candidate): each version against `baseline` and against the one before it.

    While there are few versions, every earlier one is a baseline too. Runs that name no version
    are compared only with a configured baseline.
    """
    versions = ordered_versions(db)
    named = [version for version in versions if version != UNKNOWN]
    is_few = len(named) <= MOST_VERSIONS_FOR_ALL_PAIRS
    pairs = list(combinations(named, 2) if is_few else pairwise(named))
    if baseline is not None and baseline in versions:
        pairs = [(baseline, version) for version in versions if version != baseline] + pairs
    return list(dict.fromkeys(pairs))


def natural_key(name: str) -> tuple[list[tuple[int, str]], str]:
    """Sorts v2 before v10."""
    # Digits compare by length and then as text, which needs no limit on their number.
    parts = _NUMBER.split(name)
    return [
        (len(part.lstrip("0")), part.lstrip("0")) if index % 2 else (0, part)
        for index, part in enumerate(parts)
    ], name
