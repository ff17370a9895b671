"""The step tables, and which runs' steps the published warehouse carries."""

from datetime import date

from evalhouse.core.storage.connections import Connection, has_table

UNPUBLISHED_STEPS = "older than `warehouse.step_days` in evalhouse.yml allows"
"""Completes a sentence that says why steps are missing: "They are ..."."""


def derived_table(name: str) -> str:
    """The full name of a table that dbt writes. In a build, a step table's plain name is a view."""
    return f"warehouse.main.{name}"


def steps_from(db: Connection) -> date | None:
    """The first UTC day whose runs have their steps here. None if all have, as within a build."""
    is_in_build = has_table(db, "temp.trace_spans")
    if is_in_build or not has_table(db, "(select steps_from from build_info)"):
        return None
    day: date | None = db.execute("select steps_from from build_info").fetchall()[0][0]
    return day


def lacks_steps(first_day: date | None) -> str:
    """SQL for whether a row of `agent_runs` or `eval_records` lacks its steps, by `steps_from`."""
    return (
        f"coalesce(started_at < timestamptz '{first_day} 00:00Z', false)" if first_day else "false"
    )
