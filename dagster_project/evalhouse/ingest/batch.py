"""Gathers records and writes them as redacted Parquet. No text reaches the disk another way."""

from collections import defaultdict
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq

from evalhouse.core.config.privacy import expired_name
from evalhouse.core.conversations import CONVERSATION_PREFIX
from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Feedback, Judgment, Label, Outcome, Record, Rejection
from evalhouse.ingest.redaction.redactor import Redactor
from evalhouse.ingest.rows import RowBuilder, Values
from evalhouse.ingest.schemas import RawTable, is_text
from evalhouse.readers.parts import reason_for

Origin = tuple[list[Rejection], int | None]
"""Where to report a record that cannot be stored, and its line."""

# Few enough that their objects are converted and freed while still in the processor's cache.
_RECORDS_PER_CHUNK = 2048
_RECORDS_PER_FILE = 100_000
_MISFIT = (OverflowError, TypeError, ValueError)

_REMARKS = (Label, Judgment, Feedback, Outcome)


class Batch:
    def __init__(self, key: bytes, redactor: Redactor, folder: Path) -> None:
        self._key = key
        self._redactor = redactor
        self._folder = folder
        self._builder = RowBuilder(key)
        self._origins: dict[tuple[int, int], Origin] = {}
        self._chunks: defaultdict[RawTable, list[pa.RecordBatch]] = defaultdict(list)
        self._record_count = 0

    def add(self, record: Record, file_id: int, number: int, salt: str, origin: Origin) -> None:
        if isinstance(record, _REMARKS) and record.run_id.startswith(CONVERSATION_PREFIX):
            record.run_id = self._stored_name(record.run_id.removeprefix(CONVERSATION_PREFIX))
        try:
            self._builder.add(record, file_id, number, salt)
        except (BadRecordError, RecursionError, *_MISFIT) as error:
            origin[0].append(Rejection(reason_for(error), origin[1]))
        self._origins[file_id, number] = origin
        if len(self._origins) == _RECORDS_PER_CHUNK:
            self._end_chunk()
            if self._record_count >= _RECORDS_PER_FILE:
                self.flush()

    def flush(self) -> None:
        self._end_chunk()
        self._builder, self._record_count = RowBuilder(self._key), 0
        tables = {table: pa.Table.from_batches(chunks) for table, chunks in self._chunks.items()}
        self._chunks.clear()
        for table, rows in zip(tables, _redacted([*tables.values()], self._redactor), strict=True):
            path = self._folder / table.name / f"{uuid4().hex}.parquet"
            path.parent.mkdir(exist_ok=True)
            pq.write_table(
                rows, path, compression="lz4", use_dictionary=False, write_statistics=False
            )

    def _stored_name(self, conversation_id: str) -> str:
        """The id is redacted first, as it is in the conversation's traces."""
        if not conversation_id.startswith("[expired:"):
            redacted = self._redactor.value({"conversation_id": conversation_id})
            conversation_id = expired_name(self._key, redacted["conversation_id"])
        return CONVERSATION_PREFIX + conversation_id

    def _end_chunk(self) -> None:
        for table, values in self._builder.values.items():
            if values:
                try:
                    chunk = _to_arrow(table, values)
                except _MISFIT:
                    chunk = _to_arrow(table, self._without_misfits(table, values))
                self._chunks[table].append(chunk)
                values.clear()
        self._record_count += len(self._origins)
        self._origins.clear()

    def _without_misfits(self, table: RawTable, values: Values) -> Values:
        """Reject each record that has a value which its column cannot hold."""
        width = len(table.schema)
        rows = [tuple(values[start : start + width]) for start in range(0, len(values), width)]
        reasons = {}
        for row in rows:
            for field, value in zip(table.schema, row, strict=True):
                try:
                    _array([value], field.type)
                except _MISFIT:
                    reasons[row[:2]] = (
                        f"The value of {field.name} is out of range or of the wrong type."
                    )
        for place, reason in reasons.items():
            if place in self._origins:
                rejections, line = self._origins[place]
                rejections.append(Rejection(reason, line))
        return [value for row in rows if row[:2] not in reasons for value in row]


def _to_arrow(table: RawTable, values: Values) -> pa.RecordBatch:
    kinds = table.schema.types
    columns = [_array(values[index :: len(kinds)], kind) for index, kind in enumerate(kinds)]
    return pa.RecordBatch.from_arrays(columns, schema=table.schema)


def _array(values: Values, kind: pa.DataType) -> pa.Array:
    if isinstance(kind, pa.ListType):  # pyarrow cannot build lists of UUIDs directly
        return pa.array(values, pa.list_(pa.binary(16))).cast(kind)
    return pa.array(values, kind)


def _redacted(tables: list[pa.Table], redactor: Redactor) -> list[pa.Table]:
    """The tables with their text redacted. Each distinct text is looked at once."""
    places = defaultdict(list)
    for number, table in enumerate(tables):
        for index, field in enumerate(table.schema):
            if is_text(field) and table[index].null_count < len(table):
                places[field.type].append((number, index))
    columns = [table.columns for table in tables]
    for kind, found in places.items():
        chunks = [chunk for number, index in found for chunk in columns[number][index].chunks]
        texts = pa.chunked_array(chunks).cast(pa.large_string()).dictionary_encode()
        encoded = texts.combine_chunks()
        distinct, start = redactor.column(encoded.dictionary.cast(kind)), 0
        for number, index in found:
            columns[number][index] = distinct.take(
                encoded.indices.slice(start, len(tables[number]))
            )
            start += len(tables[number])
    return [pa.table(each, schema=t.schema) for each, t in zip(columns, tables, strict=True)]
