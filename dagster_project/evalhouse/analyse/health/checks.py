"""The nightly checks. They read published tables only, so they also run when nothing was built."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta

from evalhouse.core.storage.connections import Connection
from evalhouse.core.text import counted
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.inputs import SourceMatcher

Check = Callable[[Connection, Workspace], Iterator[str]]
"""Yields a warning, with its remedy, for each thing that is wrong."""

_USUAL_LOADS = 14
_REGULAR_LOADS = 3
_JUMP_RECORDS = 3
_JUMP_SHARE = 0.05

_ARRIVALS = """
with arrivals as (
    select *, loaded_at - lag(loaded_at) over (partition by kind order by loaded_at) as gap
    from input_loads
    where record_count > 0
)

select kind, max(loaded_at), count(*), max(gap) from arrivals group by kind order by kind
"""
_NEWEST_PRODUCTION_RUN = "select max(started_at) from agent_runs where origin = 'production'"
# Each kind in the latest load, beside its loads before. A first load has nothing to jump from.
_LATEST_AND_USUAL = """
with loads as (
    select kind, loaded_at, {bad} as bad, {total} as total from input_loads
)

select kind, bad, total, sum(bad) over before / nullif(sum(total) over before, 0) as usual
from loads
window before as (
    partition by kind order by loaded_at rows between {loads} preceding and 1 preceding
)
qualify loaded_at = max(loaded_at) over () and usual is not null
order by kind
"""


def input_is_present(db: Connection, workspace: Workspace) -> Iterator[str]:
    """There are runs, and every source has files."""
    if not db.execute("from agent_runs limit 1").fetchall():
        yield "Missing input: no run has been loaded."
    if sources := workspace.config.sources:
        matcher, root = SourceMatcher(workspace.root, sources), workspace.root
        files = db.execute("select file from loaded_files").fetchall()
        used = {matcher.index_of(file) for (file,) in files}
        for index, source in enumerate(sources):
            if index not in used:
                order = ", and a file belongs to the first source that matches it" if index else ""
                start = "Keys are case-sensitive" if source.bucket else f"Paths start at {root}"
                yield f"The source '{source.path}' has no files. {start}{order}."


def input_is_fresh(db: Connection, workspace: Workspace) -> Iterator[str]:
    """New traces still arrive, and so does any other input that used to come regularly."""
    limit, now = timedelta(hours=workspace.config.health.stale_after_hours), datetime.now(UTC)
    remedy = "Check what delivers them, or raise health.stale_after_hours."
    for kind, latest, loads, longest_gap in db.execute(_ARRIVALS).fetchall():
        is_overdue = kind == "traces" or (
            loads >= _REGULAR_LOADS and now - latest > 2 * longest_gap
        )
        if is_overdue and now - latest > limit:
            yield f"Stale input: no new {kind} since {latest:%Y-%m-%d %H:%M} UTC. {remedy}"
        elif kind == "traces" and loads > 1:
            [(newest,)] = db.execute(_NEWEST_PRODUCTION_RUN).fetchall()
            if newest and now - newest > limit:
                yield (
                    "Stale input: traces arrive, but the newest production run started at "
                    f"{newest:%Y-%m-%d %H:%M} UTC. {remedy}"
                )


def rejections_are_usual(db: Connection, _: Workspace) -> Iterator[str]:
    """The latest load lost no more records than loads usually do, and no whole file."""
    remedy = 'Has the format changed? See: evalhouse sql "from rejected_records"'
    for kind, share in _jumps(db, "rejected_count", "record_count + rejected_count"):
        yield f"A jump in rejected {kind}: {share}. {remedy}"
    for kind, share in _jumps(db, "refused_file_count", "file_count", at_least=1):
        yield f"A jump in files of {kind} that were rejected whole: {share}. {remedy}"


def broken_traces_are_usual(db: Connection, _: Workspace) -> Iterator[str]:
    """No more of the latest load's traces are incomplete or malformed than usually are."""
    for _kind, share in _jumps(db, "broken_count", "record_count"):
        yield f"A jump in incomplete or malformed traces: {share}. Check the instrumentation."


def records_match_runs(db: Connection, _: Workspace) -> Iterator[str]:
    """Every label, judgment, feedback event and outcome names a run that has arrived."""
    nouns = {"labels": "label", "judgments": "judgment", "outcomes": "outcome"}
    query = "select kind, sum(record_count), min(run_id) from unmatched_records group by kind"
    for kind, count, run_id in sorted(db.execute(query).fetchall()):
        yield (
            f"No run matches {counted(count, nouns.get(kind, 'feedback event'))}, such as that for "
            f"'{run_id}'. They count once it arrives. See: evalhouse sql \"from unmatched_records\""
        )


CHECKS: tuple[Check, ...] = (
    input_is_present,
    input_is_fresh,
    rejections_are_usual,
    broken_traces_are_usual,
    records_match_runs,
)


def _jumps(
    db: Connection, bad: str, total: str, *, at_least: int = _JUMP_RECORDS
) -> Iterator[tuple[str, str]]:
    query = _LATEST_AND_USUAL.format(bad=bad, total=total, loads=_USUAL_LOADS)
    for kind, count, size, usual in db.execute(query).fetchall():
        # A share of a half cannot double, so halfway to all of them is a jump too.
        threshold = min(2 * usual, (1 + usual) / 2) + _JUMP_SHARE
        if count >= at_least and count / size >= threshold:
            yield kind, f"{count:,} of {size:,} in the latest load, against {usual:.0%} before"
