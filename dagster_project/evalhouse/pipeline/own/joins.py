"""Finds the rows of a metric's tables whose `run_id` joins to no run.

A left join drops such a row, and its run then seems to have had no refund.
"""

from collections.abc import Iterable
from dataclasses import replace

from evalhouse.core.storage.changes import RUN_ALIASES
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.own import Part
from evalhouse.core.text import counted
from evalhouse.pipeline.own.tables import SCHEMA

_HAS_RUN_IDS = f"""
from duckdb_columns()
where (database_name, schema_name, table_name, column_name) = ('warehouse', '{SCHEMA}', ?, 'run_id')
"""
_COUNTS = f"""
with other_ids as (
    select alias from {RUN_ALIASES}
    union all
    select split_part(run_id, '~', 1) from agent_runs where contains(run_id, '~')
)

select count(*), count(*) filter (not is_run), count(*) filter (is_other_id and not is_run)
from (
    select
        run_id in (select run_id from agent_runs) as is_run,
        run_id in (from other_ids) as is_other_id
    from {SCHEMA}."{{table}}"
    where run_id is not null
)
"""
_REMEDY = "Use the ids in eval_records, or rename the column if it is not for a join on them."


def with_unjoined_rows(db: Connection, metric: Part, tables: Iterable[str]) -> Part:
    """The metric with a problem if such rows are plainly about runs, and else with a remark."""
    problems, remarks = [metric.problem], [metric.remark]
    for table in tables:
        if not db.execute(_HAS_RUN_IDS, [table]).fetchall():
            continue
        [(rows, unjoined, misnamed)] = db.execute(_COUNTS.format(table=table)).fetchall()
        where = f"In {SCHEMA}/{table}, the run_id of {counted(misnamed or unjoined, 'row')}"
        if misnamed:
            problems.append(f"{where} is shared by several runs, or is a later trace's. {_REMEDY}")
        elif 0 < unjoined == rows:
            problems.append(f"No run_id in {SCHEMA}/{table} is that of a run. {_REMEDY}")
        elif unjoined:
            remarks.append(f"{where} is that of no run.")
    return replace(
        metric,
        problem=" ".join(filter(None, problems)) or None,
        remark=" ".join(filter(None, remarks)) or None,
    )
