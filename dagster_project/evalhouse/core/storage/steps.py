"""The step tables, and which runs' steps the published warehouse carries."""

from datetime import date

from evalhouse.core.storage.connections import Connection

STEP_TABLES = ("trace_spans", "trace_events", "tool_calls", "conversation_messages")

UNPUBLISHED_STEPS = "older than `warehouse.step_days` in evalhouse.yml allows"
"""Completes a sentence that says why steps are missing: "They are ..."."""


def steps_from(db: Connection) -> date | None:
    """The first UTC day whose runs have their steps here. None if all have, as within a build."""
    columns = "from duckdb_columns() where table_name = 'build_info' and column_name = 'steps_from'"
    if not db.execute(columns).fetchall():
        return None
    day: date | None = db.execute("select steps_from from build_info").fetchall()[0][0]
    return day


def lacks_steps(first_day: date | None) -> str:
    """SQL for whether a row of `agent_runs` or `eval_records` lacks its steps, by `steps_from`."""
    return (
        f"coalesce(started_at < timestamptz '{first_day} 00:00Z', false)" if first_day else "false"
    )
