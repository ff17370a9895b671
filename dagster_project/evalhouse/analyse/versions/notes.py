"""What a comparison says about the runs that it left out as replaced."""

from collections.abc import Iterator

from evalhouse.analyse.pairing.selection import REPLACED_RUNS
from evalhouse.core.storage.connections import Connection
from evalhouse.core.text import counted, first_few

WORSE = "worse"
"""The `kind` of a run that came before a drop."""
UNSURE = ("passage", "environment")
"""The kinds of change that may also come about with no change of code."""
OLD_CODE = f"select run_id from {REPLACED_RUNS} where kind not in {(WORSE, 'task', *UNSURE)}"
PERHAPS_OLD_CODE = f"select run_id from {REPLACED_RUNS} where kind in {UNSURE}"
EDITION = "len(list_filter(edited_at, lambda edit: edit <= loaded_at))"
"""In SQL over a run and its task: how often the task had been edited when the run was loaded."""

_REASONS = f"""
select kind, reason, count(*)
from {REPLACED_RUNS}
inner join agent_runs using (run_id, agent_version)
where agent_version = ?
group by all
order by max(started_at) desc, max(load_order) desc, reason
"""


def replaced_notes(db: Connection, *versions: str | None) -> Iterator[str]:
    """A sentence or two on each of the versions that has runs which no longer count."""
    for version in versions:
        if rows := db.execute(_REASONS, [version]).fetchall():
            reasons = first_few([reason for _, reason, _ in rows], 2)
            yield (
                f"Only the newest runs of {version} count: {reasons}. The table {REPLACED_RUNS} "
                f"lists the {counted(sum(count for *_, count in rows), 'earlier run')} left out."
            )


def has_declined(db: Connection, version: str | None) -> bool:
    """Whether the version did clearly better once, with no known change of code since."""
    return any(kind == WORSE for kind, *_ in db.execute(_REASONS, [version]).fetchall())
