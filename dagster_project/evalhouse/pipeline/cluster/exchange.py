"""Copies per-run tables between the coordinator and the shards, through their shared storage.

Whoever takes rows attaches the other's file read-only, while the other has it closed.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from evalhouse.core.storage.connections import Connection, attached, open_working
from evalhouse.core.storage.tables import copy_comments
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.cluster.routing import belongs_to

_DEFINITION = "select sql from duckdb_tables() where database_name = 'shard' and table_name = ?"


@contextmanager
def open_shard(shard: Workspace) -> Iterator[Connection]:
    """A shard's working tables, beside the coordinator's `home`, `home_raw` and `home_scratch`."""
    home = shard.home
    files = {
        "home": home.derived_database,
        "home_raw": home.raw_database,
        "home_scratch": home.scratch_database,
    }
    with open_working(shard) as db, ExitStack() as stack:
        for name, path in files.items():
            stack.enter_context(attached(db, path, name))
        yield db


def take_own_traces(db: Connection, shard: Workspace, *raw_tables: str) -> None:
    """Replace a shard's copy of raw tables that the coordinator keeps by `trace_id`."""
    for table in raw_tables:
        rows = f"from home_raw.{table} where {belongs_to(shard)}"
        db.execute(f"create or replace table raw.{table} as {rows}")


def gather_scratch(db: Connection, workspace: Workspace, table: str) -> None:
    """Make a table of `scratch` hold the rows of that table in all shards."""
    for number, shard in enumerate(workspace.shards):
        with attached(db, shard.scratch_database, "shard"):
            start = (
                f"insert into scratch.{table}"
                if number
                else f"create or replace table scratch.{table} as"
            )
            db.execute(f"{start} from shard.{table}")


def gather_runs(db: Connection, workspace: Workspace, table: str, batch: str) -> None:
    """Replace the rows of the runs in the table `batch` with the shards' rows, as dbt would."""
    for number, shard in enumerate(workspace.shards):
        with attached(db, shard.derived_database, "shard"):
            if number == 0:
                [(definition,)] = db.execute(_DEFINITION, [table]).fetchall()
                db.execute(definition.replace("CREATE TABLE", "create table if not exists", 1))
                copy_comments(db, "shard", table, "table")
                db.execute(f"delete from {table} where run_id in (select run_id from {batch})")
            db.execute(
                f"insert into {table} by name from shard.{table} semi join {batch} using (run_id)"
            )
