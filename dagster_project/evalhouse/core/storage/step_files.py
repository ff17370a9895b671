"""The step tables as Parquet files by day, for a cluster and for `warehouse.step_days`.

Each holder of steps (a shard, or else the workspace) lists its files in an index. A file is never
changed: new runs add one, and a day is written again only when one of its stored runs changes.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

import msgspec

from evalhouse.core.files import sync, write_atomically
from evalhouse.core.storage.changes import REBUILT_RUNS
from evalhouse.core.storage.connections import STEPS_VARIABLE, Connection, quote
from evalhouse.core.storage.steps import STEP_TABLES
from evalhouse.core.workspace import Workspace

_UNDATED = "undated"  # sorts after every day, and so is never too old
_NO_DAY = "none"
DAY_OF_RUN = f"coalesce(strftime(started_at, '%Y-%m-%d'), '{_UNDATED}')"
_DAYS = f"""
select run_id, {DAY_OF_RUN} as day, run_id in (select run_id from {REBUILT_RUNS}) as is_rebuilt
from agent_runs
"""
_COUNTS = f"select day, count(*), count(*) filter (not is_rebuilt) from ({_DAYS}) group by day"
_RUN_DAYS = f"""
create or replace temp table run_days as
from ({_DAYS})
where is_rebuilt or list_contains($reopened::varchar[], day)
"""
_WITH_DAYS = """
select steps.*, day from {steps} as steps inner join run_days using (run_id) where {condition}
"""
_FORMAT = "format parquet, compression zstd, compression_level 1"


class _File(msgspec.Struct, array_like=True):
    table: str
    day: str
    name: str


class _Index(msgspec.Struct):
    run_counts: dict[str, int]
    files: list[_File]


class _Publication(msgspec.Struct):
    """The files that the published views name."""

    root: str
    names: list[str]


_Note = TypeVar("_Note", _Index, _Publication)


def uses_step_files(workspace: Workspace) -> bool:
    return bool(workspace.config.cluster or workspace.config.warehouse.step_days)


def write_step_files(db: Connection, workspace: Workspace) -> None:
    """Bring a holder's files in line with its step tables, which hold the rebuilt runs."""
    folder, index = _folder(workspace), _read_index(workspace)
    if index is None:
        index = _Index({}, [_write_empty(db, folder, table) for table in STEP_TABLES])
    counts = db.execute(_COUNTS).fetchall()
    untouched = {day: count for day, _, count in counts}
    reopened = {day for day, count in index.run_counts.items() if untouched.get(day) != count}
    db.execute(_RUN_DAYS, {"reopened": list(reopened)})
    outdated = [each for each in index.files if each.day in reopened]
    files = [each for each in index.files if each not in outdated]
    for table in STEP_TABLES:
        rows = _WITH_DAYS.format(steps=table, condition="is_rebuilt")
        if former := [each.name for each in outdated if each.table == table]:
            kept = _WITH_DAYS.format(steps=_scan(folder, former), condition="not is_rebuilt")
            rows += f" union all {kept}"
        files += _write_days(db, folder, table, rows)
    index = _Index({day: count for day, count, _ in counts}, files)
    write_atomically(workspace.step_index, msgspec.json.encode(index))


def view_step_files(
    db: Connection, workspace: Workspace, is_shown: Callable[[str], bool] = lambda day: True
) -> None:
    """Define the step tables as views over all holders' files, or over those of some days."""
    folder = _folder(workspace)
    files = [each for each in _files(workspace) if each.day == _NO_DAY or is_shown(each.day)]
    # DuckDB judges a view by its first file, and would hold in memory one that it took for small.
    files.sort(key=lambda each: -(folder / each.name).stat().st_size)
    for table in STEP_TABLES:
        scan = _scan(folder, [each.name for each in files if each.table == table])
        db.execute(f"create or replace view {table} as from {scan}")


def has_its_step_files(workspace: Workspace) -> bool:
    """Whether all that the last build left for the next one is still there."""
    if not uses_step_files(workspace):
        return True
    folder = _folder(workspace)
    return all(
        holder.derived_database.exists() and _read_index(holder) for holder in _holders(workspace)
    ) and all((folder / each.name).exists() for each in _files(workspace))


def has_moved(workspace: Workspace) -> bool:
    """Whether the published views name another folder, which other clients would look in."""
    last = _read(_publication_path(workspace), _Publication) if workspace.shards else None
    return last is not None and last.root != str(workspace.root)


def retire_step_files(workspace: Workspace, *, keeps_former: bool) -> None:
    """Delete the files that the new warehouse does not need, also those of another layout.

    Args:
        keeps_former: Spare those of a cluster's former warehouse, which readers may have open.
    """
    names = [each.name for each in _files(workspace)] if uses_step_files(workspace) else []
    kept = {_folder(workspace) / name for name in names}
    if keeps_former and (former := _read(_publication_path(workspace), _Publication)):
        kept |= {workspace.published_steps / name for name in former.names}
    publication = _Publication(str(workspace.root), names if workspace.shards else [])
    write_atomically(_publication_path(workspace), msgspec.json.encode(publication))
    for folder in (workspace.published_steps, workspace.private / "steps"):
        present = set(folder.rglob("*.parquet"))
        for path in present - kept:
            path.unlink()
        if present and not present & kept:
            (folder / ".gitignore").unlink(missing_ok=True)
        for path in [*folder.glob("*/*/"), *folder.glob("*/"), folder]:
            with suppress(OSError):  # it is in use
                path.rmdir()


def _write_empty(db: Connection, folder: Path, table: str) -> _File:
    """It gives a view its columns when there is no run."""
    name = f"{table}/empty-{uuid4()}.parquet"
    (folder / table).mkdir(parents=True, exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    db.execute(f"copy (from {table} limit 0) to {quote(folder / name)} ({_FORMAT})")
    _seal(folder / name)
    return _File(table, _NO_DAY, name)


def _write_days(db: Connection, folder: Path, table: str, rows: str) -> Iterator[_File]:
    [(_, paths)] = db.execute(
        f"copy ({rows}) to {quote(folder / table)} "
        f"({_FORMAT}, partition_by day, filename_pattern '{{uuid}}', append, return_files)"
    ).fetchall()
    for path in map(Path, paths):
        _seal(path)
        day = path.parent.name.removeprefix("day=")
        yield _File(table, day, path.relative_to(folder).as_posix())


def _seal(path: Path) -> None:
    sync(path)
    path.chmod(0o444)


def _scan(folder: Path, names: Iterable[str]) -> str:
    """Whoever has the folder at another path names it in a variable."""
    start = f"coalesce(getvariable('{STEPS_VARIABLE}'), {quote(folder)})"
    paths = ", ".join(f"{start} || {quote(f'/{name}')}" for name in names)
    return f"read_parquet([{paths}], hive_partitioning = false)"


def _files(workspace: Workspace) -> list[_File]:
    indexes = filter(None, map(_read_index, _holders(workspace)))
    return [each for index in indexes for each in index.files]


def _holders(workspace: Workspace) -> list[Workspace]:
    return workspace.shards or [workspace]


def _read_index(workspace: Workspace) -> _Index | None:
    return _read(workspace.step_index, _Index)


def _read(path: Path, kind: type[_Note]) -> _Note | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (FileNotFoundError, ValueError):
        return None


def _publication_path(workspace: Workspace) -> Path:
    return workspace.private / "published_steps.json"


def _folder(workspace: Workspace) -> Path:
    return workspace.published_steps if workspace.config.cluster else workspace.private / "steps"
