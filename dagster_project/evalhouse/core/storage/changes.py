"""Lets a Python step add runs to those that the record models derive again."""

from evalhouse.core.storage.connections import Connection

CHANGED_RUNS = "scratch.main.int_changed_runs"
REBUILT_RUNS = "scratch.main.int_rebuilt_runs"


def mark_changed(db: Connection, query: str) -> None:
    """Add the run ids that `query` selects."""
    db.execute(
        f"insert into {CHANGED_RUNS} select run_id from ({query}) except from {CHANGED_RUNS}"
    )
