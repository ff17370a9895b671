"""The step tables as Parquet files by day, and the index that lists them.

A file is never changed. New runs add one, and a day is written again only when one of its stored
runs changes.
"""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import msgspec

from evalhouse.core.files import sync, write_atomically
from evalhouse.core.storage.changes import REBUILT_RUNS
from evalhouse.core.storage.connections import STEP_TABLES, STEPS_VARIABLE, Connection, quote
from evalhouse.core.storage.steps import derived_table

NO_DAY = "none"
"""The day of each table's one empty file, which gives a view its columns when there is no run."""
DAY_OF_RUN = "coalesce(strftime(started_at, '%Y-%m-%d'), 'undated')"
"""SQL for the day of a row of `agent_runs`. 'undated' sorts last, and so is never too old."""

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


class StepFile(msgspec.Struct, array_like=True):
    table: str
    day: str
    name: str


class Index(msgspec.Struct):
    """The current files, and how many runs they hold of each day."""

    run_counts: dict[str, int]
    files: list[StepFile]


def read_index(path: Path) -> Index | None:
    """None if it is missing or damaged."""
    with suppress(FileNotFoundError, ValueError):
        return msgspec.json.decode(path.read_bytes(), type=Index)
    return None


def write_step_files(db: Connection, folder: Path, index_path: Path) -> None:
    """Copy the rebuilt runs' steps from dbt's tables to files, in place of their former steps."""
    index = read_index(index_path)
    if index is None:
        index = Index({}, [_write_empty(db, folder, table) for table in STEP_TABLES])
    counts = db.execute(_COUNTS).fetchall()
    untouched = {day: count for day, _, count in counts}
    reopened = {day for day, count in index.run_counts.items() if untouched.get(day) != count}
    db.execute(_RUN_DAYS, {"reopened": list(reopened)})
    outdated = [each for each in index.files if each.day in reopened]
    files = [each for each in index.files if each not in outdated]
    for table in STEP_TABLES:
        rows = _WITH_DAYS.format(steps=derived_table(table), condition="is_rebuilt")
        if former := [each for each in outdated if each.table == table]:
            kept = _WITH_DAYS.format(steps=scan(folder, former, table), condition="not is_rebuilt")
            rows += f" union all {kept}"
        files += _write_days(db, folder, table, rows)
    index = Index({day: count for day, count, _ in counts}, files)
    write_atomically(index_path, msgspec.json.encode(index))


def scan(folder: Path, files: Iterable[StepFile], table: str) -> str:
    """SQL that reads those of `files` that belong to `table`.

    A reader who has the folder at another path gives that path in a variable.
    """
    names = [each.name for each in files if each.table == table]
    # Largest first: DuckDB sizes a scan by its first file, and holds a small one in memory.
    names.sort(key=lambda name: -(folder / name).stat().st_size)
    start = f"coalesce(getvariable('{STEPS_VARIABLE}'), {quote(folder)})"
    paths = ", ".join(f"{start} || {quote(f'/{name}')}" for name in names)
    return f"read_parquet([{paths}], hive_partitioning = false)"


def delete_other_files(folder: Path, kept: Collection[Path]) -> None:
    """Delete the step files in `folder` that are not `kept`, and the folders that this empties."""
    present = set(folder.rglob("*.parquet"))
    for path in present.difference(kept):
        path.unlink()
    if present and present.isdisjoint(kept):
        (folder / ".gitignore").unlink(missing_ok=True)
    for path in [*folder.glob("*/*/"), *folder.glob("*/"), folder]:
        with suppress(OSError):  # it is not empty
            path.rmdir()


def _write_empty(db: Connection, folder: Path, table: str) -> StepFile:
    name = f"{table}/empty-{uuid4()}.parquet"
    (folder / table).mkdir(parents=True, exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    db.execute(f"copy (from {derived_table(table)} limit 0) to {quote(folder / name)} ({_FORMAT})")
    _seal(folder / name)
    return StepFile(table, NO_DAY, name)


def _write_days(db: Connection, folder: Path, table: str, rows: str) -> Iterator[StepFile]:
    [(_, paths)] = db.execute(
        f"copy ({rows}) to {quote(folder / table)} "
        f"({_FORMAT}, partition_by day, filename_pattern '{{uuid}}', append, return_files)"
    ).fetchall()
    for path in map(Path, paths):
        _seal(path)
        day = path.parent.name.removeprefix("day=")
        yield StepFile(table, day, path.relative_to(folder).as_posix())


def _seal(path: Path) -> None:
    sync(path)
    path.chmod(0o444)
