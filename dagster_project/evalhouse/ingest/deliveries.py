"""Keeps `deliveries`, the per-run summary of the raw spans, in step with them."""

from pathlib import Path

from evalhouse.core.storage.connections import Connection
from evalhouse.ingest.store import store


def store_with_deliveries(db: Connection, folder: Path, first_file_id: int) -> None:
    store(db, folder, first_file_id)
    db.execute(
        "insert into deliveries from deliveries_in_spans where file_id >= ?", [first_file_id]
    )
