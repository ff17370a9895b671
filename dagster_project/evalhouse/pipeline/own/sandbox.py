"""The database that a team's models run in. From there, the warehouse can only be read.

It has a view of each table under the table's own name, and can open no file. So a model can
neither change evalhouse's tables, nor read the inputs, which are not redacted.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from evalhouse.core.storage.connections import Connection, open_database, quote
from evalhouse.core.workspace import Workspace

DATABASE = "warehouse.duckdb"
"""Named as the real one, so that the SQL which dbt compiles also runs in `evalhouse sql`."""
BUILT = "built"
"""The name under which the real one is attached."""


@contextmanager
def open_sandbox(
    workspace: Workspace, folder: Path, warehouse: Path, step_files: Collection[Path]
) -> Iterator[Connection]:
    """Start the database in `folder`. dbt's connections join it for as long as this one is open."""
    with open_database(workspace, folder / DATABASE) as db:
        db.execute(f"attach {quote(warehouse)} as {BUILT} (read_only)")
        db.execute(f"set allowed_paths = [{', '.join(map(quote, step_files))}]")
        db.execute("set enable_external_access = false")
        yield db


def built_tables(db: Connection) -> dict[str, str]:
    """The rows of each table that users see, by its name as `show_tables` takes it."""
    names = db.execute(
        "select table_schema || '.\"' || table_name || '\"' from information_schema.tables "
        f"where table_catalog = '{BUILT}' and table_schema != 'internal'"
    )
    return {name: f"{BUILT}.{name}" for (name,) in names.fetchall()}


def show_tables(db: Connection, rows: Mapping[str, str]) -> None:
    """Make a view of each of the `rows` under its name, such as `main."eval_records"`."""
    schemas = {name.partition(".")[0] for name in rows}
    statements = [f"create schema if not exists {schema};" for schema in schemas]
    statements += [f"create or replace view {name} as from {each};" for name, each in rows.items()]
    db.execute(f"begin; {''.join(statements)} commit")
