"""Brings a workspace's files into step after a kill, a failure, damage or a restore.

One rule covers them all. The derived tables are built upon only if they are, byte for byte, what
the last build to start went on to publish. Otherwise they are derived again from the raw tables.
"""

import filecmp
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import duckdb

from evalhouse.core.errors import EvalhouseError, UnusableFileError
from evalhouse.core.files import write_atomically
from evalhouse.core.storage.connections import (
    Connection,
    create_database,
    delete_database,
    delete_derived,
    open_published,
    open_raw,
    peek_at_raw,
)
from evalhouse.core.storage.migrations import check_format, migrate
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.step_store import step_store


class Publication(NamedTuple):
    """Which build wrote the published file, and how far into the raw tables it read."""

    build_id: str | None = None
    last_file_id: int = 0


def refuse_newer_format(workspace: Workspace) -> None:
    """Changes no file, and never waits: raw tables that are in use were checked by their build."""
    with suppress(OSError, UnusableFileError), peek_at_raw(workspace) as db:
        check_format(db)


def publication(workspace: Workspace) -> Publication:
    with suppress(EvalhouseError, duckdb.Error), open_published(workspace) as db:
        return Publication(
            *db.execute("select build_id, last_file_id from build_info").fetchall()[0]
        )
    return Publication()


def is_in_step(workspace: Workspace) -> bool:
    """Whether the published file is the work of the last build that started on the raw tables."""
    with suppress(UnusableFileError, duckdb.Error), peek_at_raw(workspace) as db:
        is_last = db.execute("from last_build").fetchall() == [(publication(workspace).build_id,)]
        return is_last and step_store(workspace).is_whole()
    return False


@contextmanager
def open_prepared_raw(workspace: Workspace) -> Iterator[Connection]:
    """The raw tables, made or migrated to this format if need be. The caller has the lock."""
    if not workspace.raw_database.exists():
        _create_raw(workspace)
    _ = workspace.key  # a lost key stops the build before anything changes
    with open_raw(workspace) as db:
        migrate(db)
        yield db


def begin_build(workspace: Workspace) -> None:
    """Once the raw tables are prepared, leave sound derived ones or none."""
    is_sound = is_in_step(workspace) and _is_derived_as_published(workspace)
    with open_raw(workspace) as db:
        db.execute("create or replace table last_build as select ? as build_id", [uuid4().hex])
    if not is_sound:
        delete_derived(workspace)
    delete_database(workspace.scratch_database)


def note_publication(workspace: Workspace) -> None:
    """Spares the next build from reading both files to find that they are equal."""
    write_atomically(_stamp_path(workspace), _stamps(workspace).encode())


def _create_raw(workspace: Workspace) -> None:
    path = workspace.raw_database
    if others := [
        each for each in (workspace.published, workspace.derived_database) if each.exists()
    ]:
        raise EvalhouseError(
            f"{path} is missing. It held all that was ever loaded, so a build now could publish "
            "less than there is. Restore .evalhouse/ from a backup. To start again from the input "
            f"files instead, delete {' and '.join(map(workspace.name_of, others))}."
        )
    _ = workspace.key  # made before the raw tables, whose digests depend on it
    create_database(path)


def _is_derived_as_published(workspace: Workspace) -> bool:
    derived = workspace.derived_database
    if not derived.exists() or derived.with_name(f"{derived.name}.wal").exists():
        return False
    with suppress(FileNotFoundError):
        if _stamp_path(workspace).read_text() == _stamps(workspace):
            return True
    filecmp.clear_cache()
    return filecmp.cmp(derived, workspace.published, shallow=False)


def _stamps(workspace: Workspace) -> str:
    """Any write to a file changes its ctime, which no program can set back."""
    stats = [path.stat() for path in (workspace.derived_database, workspace.published)]
    return str([(each.st_ino, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in stats])


def _stamp_path(workspace: Workspace) -> Path:
    return workspace.private / "published.stamp"
