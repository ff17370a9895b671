"""How far each server has been fetched: the raw table `cursors`."""

from array import array
from dataclasses import dataclass
from datetime import UTC, datetime

from evalhouse.core.config.sources import Source
from evalhouse.core.storage.connections import Connection
from evalhouse.ingest.inputs import server_stamp

_CURSOR = """
select epoch_us(first_at), epoch_us(newest_at), seen
from cursors
inner join files using (file_id)
where file_id = (select max(file_id) from files where path = $path) and stamp = $stamp
"""
_FORGET = "delete from cursors where file_id in (select file_id from files where path = ?)"
# A rejected record is not read again, so its rejection is handed on to each later fetch.
_KEEP_REJECTIONS = """
insert into rejections
select * replace ($file_id as file_id)
from (
    from rejections where file_id = $earlier_id
    except all
    select * replace ($earlier_id as file_id) from rejections where file_id = $file_id
)
"""


@dataclass(frozen=True)
class Cursor:
    """Where a fetch ended.

    Attributes:
        first_at: Nothing older is ever fetched.
        newest_at: The latest start of a span so far. The next fetch overlaps it.
        seen: A keyed hash of each record that the fetch met, which the next one need not read.
    """

    first_at: datetime
    newest_at: datetime
    seen: frozenset[int]


def read_cursor(db: Connection, source: Source) -> Cursor | None:
    """None if the source must be fetched from its start."""
    rows = db.execute(_CURSOR, {"path": source.path, "stamp": server_stamp(source)}).fetchall()
    for first_us, newest_us, seen in rows:
        times = (datetime.fromtimestamp(each / 1e6, UTC) for each in (first_us, newest_us))
        return Cursor(next(times), next(times), frozenset(array("Q", seen)))
    return None


def store_cursor(db: Connection, source: Source, file_id: int, cursor: Cursor) -> None:
    """Call it in the transaction of the fetch `file_id`, after its file and its rejections."""
    earlier = db.execute(
        "select file_id from files where path = ? and file_id < ? "
        "qualify file_id = max(file_id) over () and stamp = ?",
        [source.path, file_id, server_stamp(source)],
    )
    for (earlier_id,) in earlier.fetchall():
        db.execute(_KEEP_REJECTIONS, {"file_id": file_id, "earlier_id": earlier_id})
    db.execute(_FORGET, [source.path])
    seen = array("Q", cursor.seen).tobytes()
    db.execute(
        "insert into cursors values (?, ?, ?, ?)",
        [file_id, cursor.first_at, cursor.newest_at, seen],
    )
