"""Dagster's event log, without the cost of connecting anew for each of a build's events."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import Any, Self

import sqlalchemy
from dagster._core.storage.event_log import SqliteEventLogStorage


class PooledEventLog(SqliteEventLogStorage):
    """The same files as the stock storage, which `evalhouse ui` goes on using."""

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        return cls(inst_data=inst_data, **config_value)

    def run_connection(self, run_id: str | None = None) -> Any:
        return self._pooled(str(run_id), super().run_connection(run_id))

    def index_connection(self) -> AbstractContextManager[sqlalchemy.Connection]:
        return self._pooled("index", super().index_connection())

    def has_table(self, table_name: str) -> bool:
        """Dagster asks this for every materialization, and never drops a table."""
        if table_name not in self._tables and super().has_table(table_name):
            self._tables.add(table_name)
        return table_name in self._tables

    def dispose(self) -> None:
        for engine in self._engines.values():
            engine.dispose()
        super().dispose()

    @cached_property
    def _engines(self) -> dict[str, sqlalchemy.Engine]:
        return {}

    @cached_property
    def _tables(self) -> set[str]:
        return set()

    @contextmanager
    def _pooled(
        self, shard: str, stock: AbstractContextManager[sqlalchemy.Connection]
    ) -> Iterator[sqlalchemy.Connection]:
        if shard not in self._engines:
            with stock as first:  # which makes the shard's tables
                self._engines[shard] = sqlalchemy.create_engine(
                    first.engine.url, connect_args={"timeout": 30}
                )
            sqlalchemy.event.listen(self._engines[shard], "connect", _sync_rarely)
        with self._engines[shard].begin() as connection:
            yield connection


def _sync_rarely(connection: sqlite3.Connection, _: object) -> None:
    """With SQLite's write-ahead log, a power cut can then lose the last events, and no more."""
    connection.execute("pragma synchronous = normal")
