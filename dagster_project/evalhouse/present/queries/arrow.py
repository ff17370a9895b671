"""A statement's rows as Arrow batches, which Parquet files and Polars frames are made of."""

from collections.abc import Iterator

import pyarrow as pa

from evalhouse.core.errors import EvalhouseError
from evalhouse.core.storage.connections import Connection
from evalhouse.present.queries.query import as_user_error, lock_settings
from evalhouse.present.queries.statements import Statement

_BATCH_ROWS = 100_000


def read_batches(
    db: Connection, statement: Statement
) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    """The schema, with distinct column names, and the batches as they are fetched."""
    lock_settings(db)
    with as_user_error():
        relation = db.sql(statement.text, params=statement.values or None)
        if relation is None:
            raise EvalhouseError("The statement gives no rows. Give a query or a table's name.")
        reader = relation.select("*").to_arrow_reader(_BATCH_ROWS)

    def batches() -> Iterator[pa.RecordBatch]:
        with as_user_error():
            yield from reader

    return reader.schema, batches()
