"""The order of agent versions, and which of them a build compares."""

import re
from itertools import combinations, pairwise

from duckdb import DuckDBPyConnection

UNKNOWN = "unknown"
MOST_VERSIONS_FOR_ALL_PAIRS = 8


def ordered_versions(db: DuckDBPyConnection) -> list[str]:
    """By first run, else in natural order (v2 before v10).

    A version without any time keeps its place in the natural order, and the others fill the
    remaining places by time.
    """
    first_run = dict(
        db.execute(
            "select agent_version, epoch_us(min(started_at)) from agent_runs group by all"
        ).fetchall()
    )
    natural = sorted(first_run, key=_natural_key)
    timed = iter(
        sorted((v for v in natural if first_run[v] is not None), key=first_run.__getitem__)
    )
    return [version if first_run[version] is None else next(timed) for version in natural]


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


def _natural_key(version: str) -> tuple[list[tuple[int, str]], str]:
    # Digits compare by length and then as text, which needs no limit on their number.
    parts = re.split(r"([0-9]+)", version)
    return [
        (len(part.lstrip("0")), part.lstrip("0")) if index % 2 else (0, part)
        for index, part in enumerate(parts)
    ], version
