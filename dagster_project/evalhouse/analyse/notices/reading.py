"""Checks on how the traces were read: what a reader left out, and sums that do not agree."""

from collections.abc import Iterator

from evalhouse.analyse.notices.notice import Level, Notice
from evalhouse.core.storage.connections import Connection
from evalhouse.core.text import counted
from evalhouse.core.workspace import Workspace

_MOST_FILES = 20
_NOTED_FILES = """
select source_file, count(*), arg_min(reading_note, run_id), min(run_id)
from agent_runs
where
    starts_with(reading_note, 'The trace states') = ?
    and source_file in (select file from loaded_files)
group by source_file
order by count(*) desc, source_file
"""
_QUERY = (
    'evalhouse sql "select run_id, reading_note from agent_runs where reading_note is not null"'
)


def traces_are_understood(db: Connection, _: Workspace) -> Iterator[Notice]:
    """Every message of every run was read, and every embedding has its price."""
    count, examples = _noted(db, is_about_totals=False)
    if count:
        yield Notice(
            f"Not read in full: {counted(count, 'run')}.",
            "Their answers, tool calls or costs may be missing. List them with:",
            _QUERY,
            examples,
        )


def totals_agree(db: Connection, _: Workspace) -> Iterator[Notice]:
    """Notes the runs whose stated tokens or cost are not the sum of their model calls'."""
    count, examples = _noted(db, is_about_totals=True)
    if count:
        yield Notice(
            f"Stated totals differ from the sum of the model calls in {counted(count, 'run')}.",
            "A call may be missing from the trace, or be counted twice. List them with:",
            _QUERY,
            examples,
            Level.NOTE,
        )


def _noted(db: Connection, *, is_about_totals: bool) -> tuple[int, tuple[str, ...]]:
    """How many runs have such a note, and one run's note for each file."""
    files = db.execute(_NOTED_FILES, [is_about_totals]).fetchall()
    examples = (f"{file}, run {run_id}: {note}" for file, _, note, run_id in files[:_MOST_FILES])
    return sum(count for _, count, _, _ in files), tuple(examples)
