"""Lets a build see the steps of all runs, while the published file carries only recent ones.

dbt writes tonight's steps to the step tables, and they are added to the step files. The tables are
then set aside, and views over the files take their names until the build is published.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta

from evalhouse.core.storage.changes import CHANGED_RUNS
from evalhouse.core.storage.connections import Connection, attached
from evalhouse.core.storage.step_files import (
    DAY_OF_RUN,
    uses_step_files,
    view_step_files,
    write_step_files,
)
from evalhouse.core.storage.steps import STEP_TABLES, lacks_steps, steps_from
from evalhouse.core.storage.tables import copy_comments
from evalhouse.core.workspace import Workspace

# One run from a clock that is far ahead must not push out all the others.
_NEWEST_DAY = """
select coalesce(max(started_at) filter (started_at <= now()), min(started_at))::date from agent_runs
"""


def show_all_steps(db: Connection, workspace: Workspace) -> None:
    """Call it when dbt has derived the runs."""
    if not uses_step_files(workspace):
        return
    if not workspace.shards:
        write_step_files(db, workspace)
        for table in STEP_TABLES:
            db.execute(f"alter table {table} rename to recent_{table}")
    view_step_files(db, workspace)
    if steps_from(db):
        db.execute("update build_info set steps_from = null")


def show_batch_steps(db: Connection, workspace: Workspace) -> None:
    """Once the batch is final, spare the steps that look at it alone a scan of all other days."""
    if uses_step_files(workspace):
        batch = f"agent_runs semi join {CHANGED_RUNS} using (run_id)"
        days = {
            day for (day,) in db.execute(f"select distinct {DAY_OF_RUN} from {batch}").fetchall()
        }
        view_step_files(db, workspace, days.__contains__)


@contextmanager
def changing_steps(db: Connection, workspace: Workspace) -> Iterator[None]:
    """For a holder of steps to change those of rebuilt runs in place."""
    is_set_aside = uses_step_files(workspace) and not workspace.shard
    if is_set_aside:
        _take_back_tables(db)
    yield
    if is_set_aside:
        show_all_steps(db, workspace)
    elif workspace.shard:
        write_step_files(db, workspace)


def show_recent_steps(db: Connection, workspace: Workspace) -> date | None:
    """Leave the steps that are to be published. Returns their first day, if there is a limit."""
    if not uses_step_files(workspace):
        return None
    first_day = _first_day(db, workspace.config.warehouse.step_days)
    if not workspace.shards:
        _slide_window(db, first_day)
        _take_back_tables(db)
        return first_day
    view_step_files(db, workspace, lambda day: day >= str(first_day or ""))
    with attached(db, workspace.shards[0].derived_database, "shard"):
        for table in STEP_TABLES:
            copy_comments(db, "shard", table, "view")
    return first_day


def _first_day(db: Connection, days: int | None) -> date | None:
    [(newest,)] = db.execute(_NEWEST_DAY).fetchall()
    if not (days and isinstance(newest, date)):
        return None
    return newest - timedelta(min(days, newest.toordinal()) - 1)


def _slide_window(db: Connection, first_day: date | None) -> None:
    """Runs come back into it when the setting is raised."""
    db.execute(f"""
        create temp table recent_runs as
        select run_id from agent_runs where not {lacks_steps(first_day)};

        create temp table returning_runs as
        from recent_runs anti join recent_trace_spans using (run_id)
    """)
    has_returning_runs = db.execute("from returning_runs limit 1").fetchall()
    for table in STEP_TABLES:
        db.execute(f"delete from recent_{table} where run_id not in (from recent_runs)")
        if has_returning_runs:
            db.execute(
                f"insert into recent_{table} from {table} semi join returning_runs using (run_id)"
            )


def _take_back_tables(db: Connection) -> None:
    for table in STEP_TABLES:
        db.execute(f"drop view {table}; alter table recent_{table} rename to {table}")
