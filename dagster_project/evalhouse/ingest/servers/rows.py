"""Reads a server's pages as a file's records are read, and writes them as redacted Parquet."""

from pathlib import Path

from msgspec import Raw

from evalhouse.core.records import Rejection
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.batch import Batch
from evalhouse.ingest.pieces import JOB_BYTES
from evalhouse.ingest.redaction import redactor_of
from evalhouse.ingest.servers.visit import Item
from evalhouse.ingest.worker import redact_reasons
from evalhouse.readers.traces import TraceReader


class PageWriter:
    def __init__(self, workspace: Workspace, file_id: int, folder: Path) -> None:
        self._file_id = file_id
        self._redactor = redactor_of(workspace)
        self._batch = Batch(workspace.key, self._redactor, folder)
        self._reader = TraceReader()
        self._rejections: list[Rejection] = []
        self._record_count = self._flushed_at = 0

    def add(self, page: list[Item]) -> None:
        for record in self._reader.read_with(lambda _: map(Raw, page), b""):
            if type(record) is Rejection:
                record.line = None
                self._rejections.append(record)
            else:
                origin = self._rejections, None
                self._batch.add(record, self._file_id, self._record_count, "", origin)
                self._record_count += 1
        if self._reader.bytes_read - self._flushed_at > JOB_BYTES:
            self._batch.flush()
            self._flushed_at = self._reader.bytes_read

    def finish(self) -> list[Rejection]:
        """Write what is left, and return the rejections of all pages."""
        self._batch.flush()
        redact_reasons(self._rejections, self._redactor)
        return self._rejections
