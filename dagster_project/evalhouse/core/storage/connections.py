"""Opens the working databases for a build, and the published one for everything else."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

from evalhouse.core.errors import EvalhouseError, UnusableFileError
from evalhouse.core.files import replacing, sync
from evalhouse.core.storage.keeping import kept_afterwards, release
from evalhouse.core.storage.memory import memory_limit
from evalhouse.core.workspace import Workspace

Connection = duckdb.DuckDBPyConnection
Record = dict[str, Any]

# dbt/profiles.yml opens the same files with the same settings.
SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "storage_compatibility_version": "v1.2.0",  # so that analysts' older clients can read it
}
# A thread scans one row group. At the usual size, one would hold all the runs of a part.
_SCRATCH_OPTIONS = "row_group_size 40960"
STEPS_VARIABLE = "evalhouse_steps"
STEP_TABLES = ("trace_spans", "trace_events", "tool_calls", "conversation_messages")
STEP_VIEWS = "scratch.steps"
_LOCKED = "Could not set lock"
_DAMAGE = ("not a valid DuckDB", "Corrupt database", "Could not read enough bytes", "replaying WAL")
_PATIENCE_SECONDS = 10


def quote(text: str | Path) -> str:
    """A string literal, for the few statements that take no parameters."""
    return "'" + str(text).replace("'", "''") + "'"


@contextmanager
def open_raw(workspace: Workspace, *, read_only: bool = False) -> Iterator[Connection]:
    """The durable tables alone. The caller holds the workspace's lock."""
    connect = partial(_connect, workspace.raw_database, read_only=read_only)
    keeping = nullcontext() if read_only else kept_afterwards(workspace.raw_database, connect)
    with _once_raw_is_free(workspace, connect) as db, keeping:
        _limit_memory(db, workspace)
        db.execute("set preserve_insertion_order = false")
        yield db


@contextmanager
def open_working(workspace: Workspace) -> Iterator[Connection]:
    """The derived tables, with `raw` and `scratch` attached. The caller holds the lock."""
    connect = partial(_connect, workspace.derived_database)
    with connect() as db, kept_afterwards(workspace.derived_database, connect):
        _limit_memory(db, workspace)
        attach = f"attach if not exists {quote(workspace.raw_database)} as raw"
        _once_raw_is_free(workspace, lambda: db.execute(attach))
        scratch = f"{quote(workspace.scratch_database)} as scratch ({_SCRATCH_OPTIONS})"
        db.execute(f"attach if not exists {scratch}")
        use_step_views(db)
        yield db


def use_step_views(db: Connection) -> None:
    """Make the step tables' plain names mean their views in `scratch.steps`, once those exist.

    The tables may hold recent runs only, and the views have all. It holds for this connection.
    """
    if has_table(db, f"{STEP_VIEWS}.{STEP_TABLES[0]}"):
        for name in STEP_TABLES:
            db.execute(f"create or replace temp view {name} as from {STEP_VIEWS}.{name}")


def second_connection(db: Connection) -> Connection:
    """To read rows in chunks while `db` does other work. `db.cursor()` alone would miss steps."""
    cursor = db.cursor()
    use_step_views(cursor)
    return cursor


@contextmanager
def peek_at_raw(workspace: Workspace) -> Iterator[Connection]:
    """Open the raw tables to read, without the lock. It fails at once if a build has the file."""
    try:
        db = _connect(workspace.raw_database, read_only=True)
    except duckdb.Error as error:
        raise UnusableFileError(str(error)) from None
    with db:
        yield db


@contextmanager
def open_published(workspace: Workspace) -> Iterator[Connection]:
    """The published warehouse. No statement can write to it, or reach beyond its step files."""
    if not workspace.published.exists():
        raise EvalhouseError(f"{workspace.root} has no warehouse yet. Run `evalhouse build`.")
    try:
        # Statements may write under the temporary directory even without external access.
        db = _connect(workspace.published, read_only=True, temp_directory="")
    except (duckdb.OperationalError, duckdb.InternalError) as error:
        raise UnusableFileError(
            f"{workspace.published} cannot be opened. `evalhouse build` publishes it again.\n"
            f"  {error}"
        ) from None
    with db:
        if steps := [str(path) for path in workspace.published_steps.rglob("*.parquet")]:
            db.execute(f"set variable {STEPS_VARIABLE} = {quote(workspace.published_steps)}")
            db.execute(f"set allowed_paths = [{', '.join(map(quote, steps))}]")
        db.execute("set enable_external_access = false")
        yield db


def records(db: Connection, query: str, **parameters: Any) -> list[Record]:
    """A query's rows, each by the names of its columns."""
    result = db.execute(query, parameters)
    columns = [column[0] for column in result.description]
    return [dict(zip(columns, row, strict=True)) for row in result.fetchall()]


def has_table(db: Connection, name: str) -> bool:
    try:
        db.execute(f"from {name} limit 0")
    except (duckdb.CatalogException, duckdb.BinderException):
        return False
    return True


@contextmanager
def open_in_memory() -> Iterator[Connection]:
    with _connect(Path(":memory:"), temp_directory="") as db:
        db.execute("set preserve_insertion_order = false")
        yield db


@contextmanager
def open_database(workspace: Workspace, path: Path) -> Iterator[Connection]:
    """Any other database, within the workspace's limit on memory."""
    with _connect(path) as db:
        _limit_memory(db, workspace)
        yield db


@contextmanager
def attached(db: Connection, path: Path, name: str) -> Iterator[None]:
    """Another file, to read from. After an error it stays until the connection is closed."""
    db.execute(f"attach {quote(path)} as {name} (read_only)")
    yield
    db.execute(f"detach {name}")


def create_database(path: Path) -> None:
    """Put an empty database in place of whatever is there, even a log without its database."""
    delete_database(path)
    with replacing(path, mode=0o600) as draft:  # DuckDB cannot open a file that it half made
        delete_database(draft)
        _connect(draft).close()


def rewrite_database(workspace: Workspace, path: Path) -> None:
    """Copy a working database's live rows to a new file, which drops deleted rows' bytes."""
    with replacing(path, mode=0o600) as draft:
        delete_database(draft)
        with open_working(workspace) as db:
            db.execute(
                f"checkpoint {path.stem}; attach {quote(draft)} as draft; "
                f"copy from database {path.stem} to draft; detach draft"
            )
        release()


def bar_going_back(workspace: Workspace) -> None:
    """From here until a build publishes, one that fails makes the next derive everything.

    Call it before a change to the raw tables that no new file or row of `unpublished` tells of.
    """
    if workspace.publication_note.exists():
        workspace.publication_note.unlink()
        sync(workspace.private)


def delete_derived(workspace: Workspace) -> None:
    """Have everything derived again: by this build, or by the next if this one fails."""
    bar_going_back(workspace)
    workspace.step_index.unlink(missing_ok=True)
    shutil.rmtree(workspace.spare_copy.parent, ignore_errors=True)
    delete_database(workspace.derived_database)


def delete_database(path: Path) -> None:
    """Delete the file and then its log. Left without its log, it would pass for an older one."""
    if path.exists():
        release()
    path.unlink(missing_ok=True)
    for log in path.parent.glob(f"{path.name}.wal*"):
        log.unlink()
    shutil.rmtree(path.with_name(f"{path.name}.tmp"), ignore_errors=True)


def _connect(path: Path, *, read_only: bool = False, **settings: str) -> Connection:
    release(unless=None if read_only else path)
    db = duckdb.connect(path, read_only=read_only, config=SETTINGS | settings)
    db.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
    return db


def _limit_memory(db: Connection, workspace: Workspace) -> None:
    limit = memory_limit(workspace)
    try:
        db.execute(f"set memory_limit = {quote(limit)}")
    except duckdb.ProgrammingError:
        raise EvalhouseError(f"EVALHOUSE_MEMORY is '{limit}'. Write a size such as 4GB.") from None
    # Blocks are used again, rather than given back to the system and faulted in anew.
    db.execute("set block_allocator_memory = '1GB'")


def _once_raw_is_free(workspace: Workspace, open_: Callable[[], Connection]) -> Connection:
    """Call `open_`, and try again for some seconds while another command looks at the raw file."""
    path, deadline = workspace.raw_database, time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return open_()
        except duckdb.Error as error:
            if any(sign in str(error) for sign in _DAMAGE):
                raise UnusableFileError(
                    f"{path} is damaged. Restore .evalhouse/ from a backup.\n  {error}"
                ) from None
            if _LOCKED not in str(error):
                raise
            if time.monotonic() > deadline:
                raise UnusableFileError(
                    f"Another program has {path} open. Close it, and try again.\n  {error}"
                ) from None
        time.sleep(0.05)
