"""How much the raw tables have gained."""

from evalhouse.core.storage.connections import Connection
from evalhouse.ingest.schemas import RECORD_TABLES, SPANS, TASKS

# A task counts once, although every reading of its file stores it again.
_IS_COUNTED = {
    "files": "stamp is not null",
    TASKS.name: "digest not in (select digest from tasks where file_id <= $file_id)",
}
_SPAN_RECORDS = f"""
select '{SPANS.name}', coalesce(sum(record_count), 0) from deliveries where file_id > $file_id
"""


def records_after(db: Connection, file_id: int) -> dict[str, int]:
    """By raw table, the new records of the files read after `file_id`, and those `files`."""
    counts = (
        f"select '{name}', count(*) from {name} "
        f"where file_id > $file_id and {_IS_COUNTED.get(name, 'true')}"
        for name in ("files", *(table.name for table in RECORD_TABLES if table is not SPANS))
    )
    query = " union all ".join([_SPAN_RECORDS, *counts])
    return dict(db.execute(query, {"file_id": file_id}).fetchall())
