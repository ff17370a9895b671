"""Brings a workspace's files into step after a kill, a failure, damage or a restore.

One rule covers them all: a build starts from derived tables that are, byte for byte, the published
warehouse. If they are not, that file is copied back, and the build redoes what the raw tables have
gained since: the newer files, and the runs in `raw.unpublished`. Everything is derived again only
if the published file has been touched, or the raw tables did not grow out of it.
"""

import filecmp
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import duckdb
import msgspec

from evalhouse.core.errors import EvalhouseError, UnusableFileError
from evalhouse.core.files import replacing, write_atomically
from evalhouse.core.storage.connections import (
    Connection,
    create_database,
    delete_database,
    delete_derived,
    open_published,
    open_raw,
    peek_at_raw,
)
from evalhouse.core.storage.copies import copy_using
from evalhouse.core.storage.migrations import check_format, migrate
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.step_store import step_store


class Publication(NamedTuple):
    """Which build wrote the published file, and how far into the raw tables it read."""

    build_id: str | None = None
    last_file_id: int = 0


class _Note(msgspec.Struct):
    """The stamps of the two files, and the index of step files, when the two were last equal."""

    derived: str
    published: str
    step_index: bytes | None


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
        last = db.execute("select build_id from last_build").fetchall()
        return last == [(publication(workspace).build_id,)] and step_store(workspace).is_whole()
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
    """Once the raw tables are prepared, leave derived ones that are as published, or none."""
    published_id = publication(workspace).build_id
    with open_raw(workspace) as db:
        [(last_id, base_id)] = db.execute("from last_build").fetchall() or [(None, None)]
    is_last = published_id is not None and published_id == last_id
    is_base = published_id is not None and published_id == base_id
    if is_last and _is_derived_as_published(workspace) and step_store(workspace).is_whole():
        note_publication(workspace)  # a workspace that was copied has other stamps
    elif not ((is_last or is_base) and _go_back(workspace)):
        delete_derived(workspace)
        published_id = None
    with open_raw(workspace) as db:
        db.begin()
        db.execute("delete from last_build")
        db.execute("insert into last_build values (?, ?)", [uuid4().hex, published_id])
        if not is_base:
            db.execute("delete from unpublished")
        db.commit()
    delete_database(workspace.scratch_database)


def note_publication(workspace: Workspace) -> None:
    """Note that the derived and the published file are equal, and which step files go with them."""
    index = workspace.step_index
    note = _Note(
        derived=_stamp(workspace.derived_database),
        published=_stamp(workspace.published),
        step_index=index.read_bytes() if index.exists() else None,
    )
    if note != _read_note(workspace):
        write_atomically(workspace.publication_note, msgspec.json.encode(note))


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


def _go_back(workspace: Workspace) -> bool:
    """Make the derived tables the published ones again. False if that cannot be done.

    It cannot on a cluster, since no copy is kept of the shards' tables.
    """
    note = _read_note(workspace)
    if workspace.shards or note is None or note.published != _stamp(workspace.published):
        return False
    with replacing(workspace.derived_database, mode=0o600) as draft:
        copy_using(workspace.derived_database, workspace.published, draft)
        delete_database(workspace.derived_database)  # for its log
        if note.step_index is not None:
            write_atomically(workspace.step_index, note.step_index)
    return step_store(workspace).is_whole()


def _is_derived_as_published(workspace: Workspace) -> bool:
    derived, note = workspace.derived_database, _read_note(workspace)
    if not derived.exists() or derived.with_name(f"{derived.name}.wal").exists():
        return False
    if note and (note.derived, note.published) == (_stamp(derived), _stamp(workspace.published)):
        return True
    filecmp.clear_cache()
    return filecmp.cmp(derived, workspace.published, shallow=False)


def _read_note(workspace: Workspace) -> _Note | None:
    with suppress(FileNotFoundError, ValueError):
        return msgspec.json.decode(workspace.publication_note.read_bytes(), type=_Note)
    return None


def _stamp(path: Path) -> str:
    """Any write to a file changes its ctime, which no program can set back."""
    stat = path.stat()
    return f"{stat.st_ino}:{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"
