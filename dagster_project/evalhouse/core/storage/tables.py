"""Writes the tables that Python computes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from evalhouse.core.storage.connections import Connection, has_table, quote
from evalhouse.core.storage.steps import derived_table

TEXT, COUNT, NUMBER, FLAG = pa.string(), pa.int64(), pa.float64(), pa.bool_()
"""The usual types of the columns that are `described`."""

_COMMENTS = """
select null, comment from duckdb_tables() where (database_name, table_name) = ($database, $name)
union all
select column_name, comment
from duckdb_columns()
where (database_name, table_name) = ($database, $name)
"""


def replace_table(db: Connection, name: str, rows: pa.Table) -> None:
    """Store `rows` as `name`. Each `description` in the schema's metadata becomes a comment."""
    db.register("new_rows", rows)
    db.execute(f"create or replace table {name} as from new_rows")
    db.unregister("new_rows")
    targets = {f'column {name}."{field.name}"': field.metadata for field in rows.schema}
    comments = [
        f"comment on {target} is {quote(description.decode())};"
        for target, metadata in {f"table {name}": rows.schema.metadata, **targets}.items()
        if (description := (metadata or {}).get(b"description"))
    ]
    if comments:  # each commit waits for the disk
        db.execute(f"begin; {''.join(comments)} commit")


@contextmanager
def temporary(db: Connection, name: str, query: str, **parameters: Any) -> Iterator[None]:
    """Keep a query's rows as the temporary table `name` for the length of the block."""
    db.execute(f"create or replace temporary table {name} as {query}", parameters)
    try:
        yield
    finally:
        db.execute(f"drop table {name}")


def create_internal_table(db: Connection, name: str, schema: pa.Schema) -> None:
    """Make the empty table `internal.NAME` if there is none.

    A step keeps there what its next run must know. It lasts as long as the other derived tables.
    """
    if not has_table(db, f"internal.{name}"):
        db.execute("create schema if not exists internal")
        replace_table(db, f"internal.{name}", schema.empty_table())


def copy_comments(db: Connection, database: str, name: str, kind: str) -> None:
    """Describe the table or view `name` as the table of that name in `database` is described."""
    rows = db.execute(_COMMENTS, {"database": database, "name": name}).fetchall()
    table = derived_table(name)
    for column, comment in rows:
        target = f'column {table}."{column}"' if column else f"{kind} {table}"
        db.execute(f"comment on {target} is {quote(comment or '')}")


def described(grain: str, /, **columns: tuple[pa.DataType, str]) -> pa.Schema:
    """A schema for `replace_table`, from each column's type and description."""
    fields = [
        pa.field(name, kind, metadata={"description": description})
        for name, (kind, description) in columns.items()
    ]
    return pa.schema(fields, metadata={"description": grain})
