"""Says what a statement cannot see because the warehouse publishes only recent steps."""

import re
from datetime import UTC, datetime, time

from evalhouse.core.storage.connections import STEP_TABLES, Connection
from evalhouse.core.storage.steps import UNPUBLISHED_STEPS, lacks_steps, steps_from
from evalhouse.core.text import counted
from evalhouse.present.queries.statements import Statement

_COMMENT = re.compile(r"^\s*--.*", re.MULTILINE)
_STEP_TABLE = re.compile(rf"\b({'|'.join(STEP_TABLES)})\b", re.IGNORECASE)


def left_out(db: Connection, statement: Statement) -> str | None:
    """A sentence on the runs whose steps the statement would read but cannot. None if no run's."""
    if not (first_day := steps_from(db)):
        return None
    since = statement.values.get("since")
    is_recent = isinstance(since, datetime) and since >= datetime.combine(first_day, time(), UTC)
    if is_recent or not _STEP_TABLE.search(_COMMENT.sub("", statement.text)):
        return None
    query = f"select count(*) from eval_records where {lacks_steps(first_day)}"
    [(count,)] = db.execute(query).fetchall()
    if not count:
        return None
    return (
        f"This leaves out the steps of {counted(count, 'run')} from before {first_day}. They are "
        f"{UNPUBLISHED_STEPS}. To include them, raise it and build."
    )
