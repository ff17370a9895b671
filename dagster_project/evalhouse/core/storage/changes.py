"""The batch: which runs a build derives again. Each stage has a list, and adds to the one before.

1. `REBUILT_RUNS` have new spans. dbt rebuilds their steps and their rows of `agent_runs`.
2. `int_changed_runs`, also dbt's, adds the runs with a new label, judgment, outcome or task.
3. `CHANGED_RUNS` is enrich's copy of that list. Judges and feedback add the runs whose verdicts or
   signals may change, and grades, records and the analysis are derived for all of them.
   For the analysis, the runs with another value of a custom metric are added last.
"""

from evalhouse.core.storage.connections import Connection

REBUILT_RUNS = "scratch.main.int_rebuilt_runs"
CHANGED_RUNS = "scratch.main.changed_runs"
CONVERSATION_TRACES = "internal.conversation_traces"
"""Each trace that names a conversation, with its run and turn. `pipeline/turns/` keeps it."""
RUN_ALIASES = "internal.run_aliases"
"""Each other id that a remark may give for a run. The same package keeps it."""


def start_batch(db: Connection) -> None:
    """Start `CHANGED_RUNS` with the runs that have new input, or that a failed build kept in it."""
    db.execute(f"create or replace table {CHANGED_RUNS} as from scratch.main.int_changed_runs")
    add_to_batch(db, "from raw.unpublished where run_id is not null")


def add_to_batch(db: Connection, query: str) -> None:
    """Add the run ids that `query` selects to `CHANGED_RUNS`."""
    db.execute(
        f"insert into {CHANGED_RUNS} select run_id from ({query}) except from {CHANGED_RUNS}"
    )


def keep_in_batch(db: Connection, query: str) -> None:
    """The same, and they stay in the batch until a build publishes.

    Call it before changing raw rows about these runs. After a failure the change is still there,
    and nothing else would tell the next build of it.
    """
    db.execute(
        f"insert into raw.unpublished (run_id) select run_id from ({query}) "
        "except select run_id from raw.unpublished"
    )
    add_to_batch(db, query)
