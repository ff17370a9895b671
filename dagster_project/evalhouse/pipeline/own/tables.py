"""Loads the files in tables/ into the schema `tables`, redacted and typed."""

import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import PurePath
from typing import Any

import msgspec
import pyarrow as pa
from backports import zstd

from evalhouse.core.errors import BadRecordError
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.own import Part
from evalhouse.core.storage.tables import replace_table
from evalhouse.core.text import counted
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.opening import read_whole, unpacked
from evalhouse.ingest.redaction import redactor_of
from evalhouse.ingest.redaction.redactor import Redactor
from evalhouse.readers.tables.cells import parse_text
from evalhouse.readers.tables.own import Cells, read_cells, snake_case, typed

SCHEMA = "tables"

_NAMES_A_RUN = ("runid", "traceid", "conversationid", "sessionid", "threadid")
_IS_ERASED = """
sha256((select key from raw.tombstone_key) || "{}") in (select run_hash from raw.tombstones)
"""


def table_name(path: str) -> str:
    """`tables/Refunds 2026.csv.gz` is the table `refunds_2026`."""
    return snake_case(PurePath(path.removesuffix(".gz").removesuffix(".zst")).stem) or "table"


def load_tables(
    db: Connection, workspace: Workspace, paths: Sequence[str], current: Iterable[Part]
) -> list[Part]:
    """Leave in the schema the tables of these files and no other. The `current` ones are kept."""
    counts = Counter(map(table_name, paths))
    kept = {each.path: each for each in current if each.is_built and counts[each.name] == 1}
    _drop_all_but(db, [each.name for each in kept.values()])
    db.execute(
        f"create schema if not exists {SCHEMA}" if paths else f"drop schema if exists {SCHEMA}"
    )
    return [kept.get(path) or _load(db, workspace, path, counts) for path in paths]


def _drop_all_but(db: Connection, names: Collection[str]) -> None:
    query = "select table_name from duckdb_tables() where (database_name, schema_name) = (?, ?)"
    for (name,) in db.execute(query, ["warehouse", SCHEMA]).fetchall():
        if name not in names:
            db.execute(f'drop table {SCHEMA}."{name}"')


def _load(db: Connection, workspace: Workspace, path: str, counts: Counter[str]) -> Part:
    name, redactor = table_name(path), redactor_of(workspace)
    try:
        if counts[name] > 1:
            raise BadRecordError(f"Another file also gives the table {name}. Rename or delete one.")
        with (workspace.root / path).open("rb") as file, unpacked(file) as stream:
            cells = read_cells(read_whole(stream))
        rows, remark = _table(cells, redactor)
    except (BadRecordError, OSError, EOFError, zlib.error, zstd.ZstdError) as error:
        why = getattr(error, "strerror", None) or str(error)
        return Part("table", name, path, problem=redactor.text(why))
    table = f'{SCHEMA}."{name}"'
    replace_table(db, table, rows.replace_schema_metadata({"description": f"The rows of {path}."}))
    for column in rows.column_names:
        if column.replace("_", "").endswith(_NAMES_A_RUN):
            db.execute(f"delete from {table} where {_IS_ERASED.format(column)}")
    problem = None
    if refused := cells.rejections:
        first = redactor.text(f"Line {refused[0].line}: {refused[0].reason}")
        problem = f"{counted(len(refused), 'row')} could not be read. {first}"
    return Part("table", name, path, is_built=True, problem=problem, remark=remark)


def _table(cells: Cells, redactor: Redactor) -> tuple[pa.Table, str | None]:
    """The typed columns that `privacy.drop` leaves, and any remarks on their types."""
    columns, remarks = {}, ["The last row is left out, as a total."] * cells.has_total
    for name, values in cells.columns.items():
        if all(redactor.value({each: ""}) for each in (name, cells.spellings[name])):
            columns[name], remark = typed(
                name, _redacted(name, values, redactor), cells.decimal_mark
            )
            remarks += [remark] if remark else []
    if not columns:
        raise BadRecordError("`privacy.drop` leaves out every column.")
    return pa.table(columns), " ".join(remarks) or None


def _redacted(name: str, cells: Sequence[Any], redactor: Redactor) -> list[Any]:
    """Each cell as it would be under this name in a trace, so that equal values still join."""
    texts = list(map(parse_text, cells))
    distinct = list(filter(None, set(texts)))
    objects = pa.array([msgspec.json.encode({name: text}) for text in distinct], pa.large_string())
    new = redactor.column(objects).to_pylist()
    changed = {
        text: next(iter(msgspec.json.decode(after).values()))
        for text, before, after in zip(distinct, objects.to_pylist(), new, strict=True)
        if after != before
    }
    return [changed.get(text or "", cell) for text, cell in zip(texts, cells, strict=True)]
