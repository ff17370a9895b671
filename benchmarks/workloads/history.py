"""A long history at little cost: a built night's rows, copied to earlier days under new ids.

The copies have the rows that a later night scans. They have no step files, no raw text and no
aggregates by day, so the workspace serves only to time such nights.
"""

from pathlib import Path

from evalhouse.core.storage.connections import open_working
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.publish import swap_in

_RUN = "md5(run_id || $days) as run_id"
_TRACE = "md5(trace_id || $days) as trace_id"
_START = "started_at - to_days($days) as started_at"
_DAY = "if(cohort = 'day', (try_cast(cohort_value as date) - $days)::varchar, cohort_value)"
_NO_TEXT = ", ".join(f"null as {each}" for each in ("input", "output", "answer", "attributes"))

_REPLACED = {
    "agent_runs": f"{_RUN}, {_TRACE}, {_START}",
    "eval_records": f"{_RUN}, {_TRACE}, {_START}",
    "run_cohorts": f"{_RUN}, {_DAY} as cohort_value",
    "run_grades": _RUN,
    "run_metrics": _RUN,
    "raw.deliveries": _TRACE,
    "raw.spans": f"{_TRACE}, md5(digest::varchar || $days)::uuid as digest, {_NO_TEXT}",
    "raw.messages": "md5(message_id::varchar || $days)::uuid as message_id, null as content",
}
_IS_PRODUCTION = "run_id in (select run_id from agent_runs where origin = 'production')"


def add_history(root: Path, days: int) -> int:
    """Returns the number of runs that were added."""
    workspace = Workspace.open(root)
    with open_working(workspace) as db:
        db.execute("set memory_limit = '8GB'; set preserve_insertion_order = false")
        [(runs,)] = db.execute(f"select count(*) from agent_runs where {_IS_PRODUCTION}").fetchall()
        for table, replaced in _REPLACED.items():
            rows = table if table.startswith("raw.") else f"{table} where {_IS_PRODUCTION}"
            db.execute(f"create or replace temp table night as from {rows}")
            for day in range(1, days + 1):
                copy = f"select * replace ({replaced}) from night".replace("$days", str(day))
                db.execute(f"insert into {table} {copy}")
    swap_in(workspace)
    return runs * days
