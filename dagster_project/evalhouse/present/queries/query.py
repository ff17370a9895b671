"""Runs a user's own query."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import duckdb

from evalhouse.core.errors import EvalhouseError
from evalhouse.core.storage.connections import Connection


def lock_settings(db: Connection) -> None:
    """Call this before a user's SQL runs: some settings name a file to write, such as a log."""
    if db.execute("select current_setting('lock_configuration')").fetchall() == [(False,)]:
        db.execute("set allowed_configs = ['TimeZone']; set lock_configuration = true")


def run_query(
    db: Connection, query: str, parameters: Mapping[str, Any] | None = None
) -> tuple[list[str], Iterator[tuple[Any, ...]]]:
    """The column names, made distinct, and the rows as they are fetched."""
    lock_settings(db)
    with as_user_error():
        result = db.execute(query, parameters) if query.strip() else None
    if result is None or not result.description:
        raise EvalhouseError("The statement gives no rows. Try: evalhouse sql 'show tables'")
    columns: list[str] = []
    for name, *_ in result.description:
        columns.append(f"{name}_{len(columns) + 1}" if name in columns else name)

    def rows() -> Iterator[tuple[Any, ...]]:
        with as_user_error():
            while block := result.fetchmany(10_000):
                yield from block

    return columns, rows()


@contextmanager
def as_user_error() -> Iterator[None]:
    """An error that comes after Arrow's first batch arrives as an OSError."""
    try:
        yield
    except (duckdb.Error, OSError) as error:
        raise EvalhouseError(str(error)) from None
