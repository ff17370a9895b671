"""Keeps a small workspace's DuckDB running between the steps of a build.

DuckDB stops with its last connection. Starting it, and writing its logs into its files as it
stops, takes longer than most steps of a small build. One idle connection prevents both. Large
databases are closed as usual, which frees their memory for the next step.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from duckdb import DuckDBPyConnection as Connection

from evalhouse.core.workspace import Workspace

_SMALL_BYTES = 50_000_000
# What dbt/profiles.yml sets, and what a materialization leaves set if its model fails.
_UNDO_DBT = """
detach database if exists raw;
reset preserve_insertion_order;
reset disabled_optimizers;
reset disabled_compression_methods;
reset force_compression
"""


@dataclass
class _Keeper:
    """`idle` is a connection to `path`, one of the workspace's databases."""

    workspace: Workspace
    path: Path | None = None
    idle: Connection | None = None


_keeper: ContextVar[_Keeper | None] = ContextVar("keeper", default=None)


@contextmanager
def keeping_open(workspace: Workspace) -> Iterator[None]:
    """Leave the database that was last used running, until `stop_keeping` or the block's end.

    Not on a cluster, whose workers attach the same files.
    """
    _keeper.set(None if workspace.shards else _Keeper(workspace))
    try:
        yield
    finally:
        stop_keeping()


def stop_keeping() -> None:
    """From here on, each file is complete whenever no connection is open, and may be copied."""
    release()
    _keeper.set(None)


def release(*, unless: Path | None = None) -> None:
    """Close the database that is kept, so that its files can be deleted or opened another way."""
    keeper = _keeper.get()
    if keeper and keeper.idle and keeper.path != unless:
        idle, keeper.idle, keeper.path = keeper.idle, None, None
        idle.close()


@contextmanager
def kept_afterwards(path: Path, connect: Callable[[], Connection]) -> Iterator[None]:
    """Keep the database `path`, which is open now, if the block ends without an error."""
    release()
    yield
    keeper = _keeper.get()
    if keeper and path.parent == keeper.workspace.private and _is_small(path.parent):
        release()
        keeper.idle, keeper.path = connect(), path


@contextmanager
def lent_to_dbt(workspace: Workspace) -> Iterator[None]:
    """Let dbt connect to the derived database that is kept, and attach `raw` its way: read-only."""
    release(unless=workspace.derived_database)
    _execute("detach database if exists raw")
    try:
        yield
    finally:
        _execute(_UNDO_DBT)


def _execute(statements: str) -> None:
    if (keeper := _keeper.get()) and keeper.idle:
        keeper.idle.execute(statements)


def _is_small(folder: Path) -> bool:
    return sum(each.stat().st_size for each in folder.glob("*.duckdb*")) < _SMALL_BYTES
