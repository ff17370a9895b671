"""Fetches what is new on a server, and leaves it as redacted Parquet for a load to store."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from evalhouse.core.config.sources import Source
from evalhouse.core.progress import tracking
from evalhouse.core.records import Rejection
from evalhouse.core.storage.connections import open_raw
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.servers import langfuse, langsmith, mlflow, phoenix
from evalhouse.ingest.servers.client import Client
from evalhouse.ingest.servers.cursors import Cursor, read_cursor
from evalhouse.ingest.servers.visit import Item, Visit

_SERVERS = {"langfuse": langfuse, "langsmith": langsmith, "mlflow": mlflow, "phoenix": phoenix}

_DELIVERED_TRACES = """
select list(distinct trace_id)
from deliveries
inner join files using (file_id)
where path = ? and loaded_at >= ?
"""
_THEIR_SPANS = """
select span_id, trace_id
from spans
where trace_id in (select unnest(?::varchar[]))
group by all
having not ? or bool_and(status = 'open')
"""


@dataclass(frozen=True)
class Fetch:
    """What a server had that is new. It is stored as one reading of a file, the source's `path`."""

    source: Source
    file_id: int
    cursor: Cursor
    rejections: list[Rejection]


def has_news(workspace: Workspace, source: Source) -> bool:
    """Whether a fetch would bring anything. It stops at the first new record, and writes nothing.

    Raises:
        SourceError: If the server cannot be read.
    """
    visit, is_first = _visit(workspace, source)
    return is_first or any(_pages(source, visit))


def fetch(workspace: Workspace, source: Source, file_id: int, folder: Path) -> Fetch | None:
    """Write the new records' rows under `folder`. None if there are none.

    Raises:
        SourceError: If the server cannot be read.
    """
    # Arrow and the readers are slow to import, and `has_news` needs neither.
    from evalhouse.ingest.servers.rows import PageWriter

    visit, is_first = _visit(workspace, source)
    writer, writing = PageWriter(workspace, file_id, folder), None
    with tracking(f"Fetching {source.path}"), ThreadPoolExecutor(1) as thread:
        for page in filter(None, _pages(source, visit)):  # each is read while the next is awaited
            if writing:
                writing.result()
            writing = thread.submit(writer.add, page)
    if writing:
        writing.result()
    elif not is_first:
        return None
    return Fetch(source, file_id, visit.cursor(), writer.finish())


def _visit(workspace: Workspace, source: Source) -> tuple[Visit, bool]:
    """The visit, and whether it is the source's first."""
    with open_raw(workspace, read_only=True) as db:
        cursor = read_cursor(db, source)
    stored_spans = partial(_stored_spans, workspace, source)
    return Visit(source, workspace.key, cursor, stored_spans), cursor is None


def _pages(source: Source, visit: Visit) -> Iterator[list[Item]]:
    server = _SERVERS[source.server or ""]
    with closing(Client(source, server.headers)) as client:
        yield from server.pages(client, visit)


def _stored_spans(
    workspace: Workspace, source: Source, since: datetime, *, only_open: bool = False
) -> dict[str, str]:
    with open_raw(workspace, read_only=True) as db:
        [(traces,)] = db.execute(_DELIVERED_TRACES, [source.path, since]).fetchall()
    trace_of: dict[str, str] = {}
    for holder in (workspace, *workspace.shards):
        if traces and holder.raw_database.exists():
            with open_raw(holder, read_only=True) as db:
                trace_of.update(db.execute(_THEIR_SPANS, [traces, only_open]).fetchall())
    return trace_of
