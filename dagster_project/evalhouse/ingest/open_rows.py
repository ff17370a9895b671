"""A table's last row, when its line has no end.

Many finished files end so, and the row is loaded at once. But a writer may have got only as far as
the `0.` of `0.75`. So the row is noted, and taken back if the file later goes on in the same line.
"""

import hmac
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from evalhouse.core.errors import SourceError
from evalhouse.ingest.inputs import InputFile
from evalhouse.ingest.opening import open_input

if TYPE_CHECKING:  # workers import this module, and need no DuckDB
    from evalhouse.core.storage.connections import Connection

_PLACE = "(file_id, record_number) = ($file_id, $record_number)"

# If another file delivered the same record meanwhile, it stays, as that file's.
_HAND_OVER = f"""
update {{table}} as stored
set file_id = heir.file_id, record_number = heir.record_number
from (
    select copies.*
    from copies
    semi join (from {{table}} where {_PLACE}) using (digest)
    order by file_id
    limit 1
) as heir
where (stored.file_id, stored.record_number) = ($file_id, $record_number)
"""


class OpenRow(NamedTuple):
    """A row of the raw table `open_rows`."""

    file_id: int
    record_number: int
    file_size: int
    file_digest: str


def open_row(key: bytes, file_id: int, record_number: int, content: bytes) -> OpenRow:
    return OpenRow(file_id, record_number, len(content), _digest(key, content))


def settle_open_rows(db: "Connection", root: Path, key: bytes, changed: Iterable[InputFile]) -> int:
    """Take back, and count, the rows that turn out to be cut. Call it before storing new ones."""
    files = {file.name: file for file in changed}
    noted = db.execute("select path, kind, open_rows.* from open_rows join files using (file_id)")
    count = 0
    for name, table, *values in noted.fetchall():
        if name not in files:
            continue
        row = OpenRow(*values)
        try:
            with open_input(root, files[name]) as stream:
                former, following = stream.read(row.file_size), stream.read(1)
        except SourceError:
            raise
        except Exception:  # its reader rejects the file, and the row stays open
            continue
        if not following:
            continue
        place = {"file_id": row.file_id, "record_number": row.record_number}
        db.execute(f"delete from open_rows where {_PLACE}", place)
        is_cut = _digest(key, former) == row.file_digest and following not in b"\r\n"
        if is_cut:
            db.execute(f"delete from copies where {_PLACE}", place)
            db.execute(_HAND_OVER.format(table=table), place)
            db.execute(f"delete from {table} where {_PLACE}", place)
            count += 1
    return count


def _digest(key: bytes, content: bytes) -> str:
    return hmac.new(key, content, "sha256").hexdigest()
