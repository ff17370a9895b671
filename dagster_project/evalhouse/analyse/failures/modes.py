"""Finds the failure modes in the stored sums, for a build or for a period that a user asks for."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from evalhouse.analyse.failures.grouping import Count, candidates, groups_of, kind_of, z_score
from evalhouse.analyse.failures.sums import EXAMPLES, PRODUCTION_SUMS, sums_since
from evalhouse.analyse.failures.table import FailureMode, largest_first, read_failure_modes
from evalhouse.analyse.failures.traits import KINDS, OTHER, READ, WHOLE, groups_with
from evalhouse.core.storage.connections import Connection, records
from evalhouse.core.storage.tables import temporary
from evalhouse.enrich.judges.diagnosis import DEFECTS

_LEAST_Z_OF_TREND = 3
_ENDINGS = {
    "error": "ended in an error",
    "blocked": "ended by being blocked",
    "unfinished": "stopped before it had finished",
    "ended": "ended with no answer",
}

_ANY = ""
_COUNTS = f"""
select
    origin,
    agent_version,
    trait,
    coalesce(sum(runs) filter (is_failed), 0),
    coalesce(sum(runs) filter (not is_failed), 0),
from (select *, unnest(list_append(traits, '{_ANY}')) as trait from chosen_sums)
group by all
"""
_GROUPS = groups_with("$traits::varchar[]")
_FAILED = """
from chosen_sums
where is_failed and origin = $origin and agent_version is not distinct from $version
"""
_COMBINATIONS = f"select {_GROUPS}, sum(runs) {_FAILED} group by all"
_MEMBERS = f"""
select
    trait,
    sum(runs) as runs,
    min(day) as first_seen_on,
    max(day) as last_seen_on,
    [each.run_id for each in list_reverse_sort(flatten(list(examples)))[:{EXAMPLES}]]
        as example_run_ids,
from (select *, unnest({_GROUPS}) as trait {_FAILED})
group by trait
"""
_WEEKS = f"""
with weeks as (
    select *, ((select max(day) from {PRODUCTION_SUMS} where day <= today() + 1) - day) // 7 as week
    from {PRODUCTION_SUMS}
    where day <= today() + 1 and week < 2
)

select trait, week, sum(runs)
from (select *, unnest(list_append(if(is_failed, {_GROUPS}, []), '{_ANY}')) as trait from weeks)
group by all
"""


def find_modes(db: Connection, since: datetime | None = None) -> list[FailureMode]:
    """The failure modes of production and of each version's suite runs, largest first."""
    counts: dict[tuple[str, str | None], dict[str, Count]] = defaultdict(dict)
    known: dict[tuple[str, str | None], set[str]] = defaultdict(set)
    for mode in read_failure_modes(db) if since else ():
        known[mode.origin, mode.agent_version].add(mode.trait)
    with temporary(db, "chosen_sums", sums_since(since)):
        for origin, version, trait, *count in db.execute(_COUNTS).fetchall():
            counts[origin, version][trait] = Count(*count)
        return largest_first(
            [mode for key, each in counts.items() for mode in _modes_of(db, *key, each, known[key])]
        )


def describe(trait: str) -> str:
    """A trait in plain words."""
    kind, _, name = trait.partition(":")
    words = {"ending": _ENDINGS, "defect": DEFECTS}.get(kind, {})
    return KINDS[kind].says.format(words.get(name, name))


def _modes_of(
    db: Connection, origin: str, version: str | None, counts: dict[str, Count], known: set[str]
) -> Iterator[FailureMode]:
    total, own = counts.pop(_ANY), {"origin": origin, "version": version}
    if not total.failed:
        return
    counts |= _skipped(counts)
    ranked = candidates(counts, total, known)
    rows = db.execute(_COMBINATIONS, own | {"traits": ranked}).fetchall()
    groups = groups_of(ranked, {frozenset(traits): runs for traits, runs in rows})
    also = {group.trait: list(map(describe, group.also)) for group in groups}
    weeks: dict[str, list[int]] = defaultdict(lambda: [0, 0])
    if origin == "production":
        for trait, week, runs in db.execute(_WEEKS, {"traits": list(also)}).fetchall():
            weeks[trait][week] = runs
    for row in records(db, _MEMBERS, **own, traits=list(also)):
        trait = row.pop("trait")
        kind, _, name = trait.partition(":")
        is_sampled = kind == "defect"
        last, former = weeks[trait] if any(weeks[_ANY]) else (None, None)
        yield FailureMode(
            mode_id=hashlib.sha256(repr((origin, version, trait)).encode()).hexdigest()[:10],
            origin=origin,
            agent_version=version,
            kind=kind,
            name=name,
            description=describe(trait),
            also=also.get(trait, []),
            is_model_labelled=is_sampled,
            failed_runs=total.failed,
            sampled_runs=counts[READ].failed if is_sampled else None,
            successful_runs_with_it=(
                None if is_sampled or trait == OTHER else counts[trait].successful
            ),
            successful_runs=total.successful,
            last_week_runs=last,
            former_week_runs=former,
            trend=None if is_sampled else _trend(weeks[trait], weeks[_ANY]),
            **row,
        )


def _skipped(counts: dict[str, Count]) -> dict[str, Count]:
    """For each tool, the runs that are known not to have called it."""
    whole = counts.get(WHOLE, Count(0, 0))
    return {
        trait.replace("called", "skipped", 1): Count(
            whole.failed - count.failed, whole.successful - count.successful
        )
        for trait, count in counts.items()
        if kind_of(trait) == "called"
    }


def _trend(runs: list[int], measured: list[int]) -> str | None:
    """From the counts of the last week and the one before. None if there is nothing to compare."""
    if not (all(measured) and any(runs)):
        return None
    z = z_score(runs[0], measured[0], runs[1], measured[1])
    return "steady" if abs(z) < _LEAST_Z_OF_TREND else "rising" if z > 0 else "falling"
