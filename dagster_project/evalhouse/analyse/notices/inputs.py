"""Checks on the input: whether it still arrives, and arrives whole."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from evalhouse.analyse.notices.notice import Level, Notice
from evalhouse.core.storage.connections import Connection
from evalhouse.core.text import counted
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.inputs import SourceMatcher

_MOST_EXAMPLES = 50
_USUAL_LOADS = 14
_REGULAR_LOADS = 3
_JUMP_RECORDS = 3
_JUMP_SHARE = 0.05

_SEE_REJECTED = 'evalhouse sql "from rejected_records"'

# Each file's first rejection comes before any file's second, so that one file hides no other.
_REJECTIONS = """
select concat(file, ':' || nullif(line, 0), ': ', reason), count(*) over ()
from rejected_records
order by row_number() over (partition by file order by line, reason), file
limit ?
"""
_WITHHELD = """
select path, sum(record_count)::bigint
from raw.withheld
inner join (from raw.files qualify file_id = max(file_id) over (partition by path)) using (file_id)
group by path
order by path
"""
_REFUSED_FILES = """
select kind, refused_file_count, file_count
from input_loads
where refused_file_count > 0 and loaded_at = (select max(loaded_at) from input_loads)
order by kind
"""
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


def records_are_loaded(db: Connection, _: Workspace) -> Iterator[Notice]:
    """No record or file of the present input was rejected. Notes those of erased runs."""
    if rows := db.execute(_REJECTIONS, [_MOST_EXAMPLES]).fetchall():
        yield Notice(
            f"Rejected {counted(rows[0][1], 'record')}; the rest is loaded.",
            "See them all with:",
            _SEE_REJECTED,
            examples=tuple(example for example, _count in rows),
        )
    if rows := db.execute(_WITHHELD).fetchall():
        yield Notice(
            f"Left out {counted(sum(count for _file, count in rows), 'record')} of erased runs.",
            "A new run needs a new id, or a start time after the erasure.",
            examples=tuple(file for file, _count in rows[:_MOST_EXAMPLES]),
            level=Level.NOTE,
        )


def input_is_present(db: Connection, workspace: Workspace) -> Iterator[Notice]:
    """There are runs, and every source has files."""
    if not db.execute("from agent_runs limit 1").fetchall():
        yield Notice("Missing input: no run has been loaded.")
    if sources := workspace.config.sources:
        matcher = SourceMatcher(workspace.root, sources)
        files = db.execute("select file from loaded_files").fetchall()
        used = {matcher.index_of(file) for (file,) in files}
        for index, source in enumerate(sources):
            if index not in used:
                order = ", and a file belongs to the first source that matches it" if index else ""
                start = (
                    "Keys are case-sensitive"
                    if source.bucket
                    else "Paths start at evalhouse.yml's folder"
                )
                yield Notice(f"The source '{source.path}' has no files.", f"{start}{order}.")


def input_is_fresh(db: Connection, workspace: Workspace) -> Iterator[Notice]:
    """New traces still arrive, and so does any other input that used to come regularly."""
    limit, now = timedelta(hours=workspace.config.health.stale_after_hours), datetime.now(UTC)
    remedy = "Check what delivers them, or raise health.stale_after_hours."
    for kind, latest, loads, longest_gap in db.execute(_ARRIVALS).fetchall():
        is_overdue = kind == "traces" or (
            loads >= _REGULAR_LOADS and now - latest > 2 * longest_gap
        )
        if is_overdue and now - latest > limit:
            yield Notice(f"Stale input: no new {kind} since {latest:%Y-%m-%d %H:%M} UTC.", remedy)
        elif kind == "traces" and loads > 1:
            [(newest,)] = db.execute(_NEWEST_PRODUCTION_RUN).fetchall()
            if newest and now - newest > limit:
                yield Notice(
                    "Stale input: traces arrive, but the newest production run started at "
                    f"{newest:%Y-%m-%d %H:%M} UTC.",
                    remedy,
                )


def rejections_are_usual(db: Connection, _: Workspace) -> Iterator[Notice]:
    """The latest load lost no more records than loads usually do, and no new file whole."""
    remedy = "Has the format changed? See:", _SEE_REJECTED
    for kind, share in _jumps(db, "rejected_count", "record_count + rejected_count"):
        yield Notice(f"A jump in rejected {kind}: {share}.", *remedy)
    for kind, refused, files in db.execute(_REFUSED_FILES).fetchall():
        lost = f"{refused:,} of {files:,} in the latest load"
        yield Notice(f"Files of {kind} that were rejected whole: {lost}.", *remedy)


def broken_traces_are_usual(db: Connection, _: Workspace) -> Iterator[Notice]:
    """No more of the latest load's traces are incomplete or malformed than usually are."""
    for _kind, share in _jumps(db, "broken_count", "record_count"):
        yield Notice(
            f"A jump in incomplete or malformed traces: {share}.", "Check the instrumentation."
        )


def records_match_runs(db: Connection, _: Workspace) -> Iterator[Notice]:
    """Every label, judgment, feedback event and outcome names a run that has arrived."""
    nouns = {"labels": "label", "judgments": "judgment", "outcomes": "outcome"}
    query = "select kind, sum(record_count), min(run_id) from unmatched_records group by kind"
    for kind, count, run_id in sorted(db.execute(query).fetchall()):
        records = counted(count, nouns.get(kind, "feedback event"))
        yield Notice(
            f"No run matches {records}, such as that for '{run_id}'.",
            "They count once it arrives. See:",
            'evalhouse sql "from unmatched_records"',
        )


def _jumps(db: Connection, bad: str, total: str) -> Iterator[tuple[str, str]]:
    """Each kind of input whose share of `bad` rose sharply in the latest load, and by how much."""
    query = _LATEST_AND_USUAL.format(bad=bad, total=total, loads=_USUAL_LOADS)
    for kind, count, size, usual in db.execute(query).fetchall():
        # A share of a half cannot double, so halfway to all of them is a jump too.
        threshold = min(2 * usual, (1 + usual) / 2) + _JUMP_SHARE
        if count >= _JUMP_RECORDS and count / size >= threshold:
            yield kind, f"{count:,} of {size:,} in the latest load, against {usual:.0%} before"
