"""Arize Phoenix's REST API: a project's spans, and the annotations of spans and traces."""

from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Raw, Struct

from evalhouse.core.errors import SourceError
from evalhouse.core.values import as_object
from evalhouse.ingest.servers.client import NOT_FOUND, Client, Environment
from evalhouse.ingest.servers.visit import EPOCH, Item, Visit, field, iso

_PAGE_SIZE = 1000
# The ids go in the address, of which gateways commonly allow 8 kB.
_IDS_PER_REQUEST = {"span": 280, "trace": 170}


class _Page(Struct):
    data: list[Raw]
    next_cursor: str | None = None

    @property
    def following(self) -> str | None:
        return self.next_cursor


def headers(environment: Environment) -> dict[str, str]:
    key = environment.get("PHOENIX_API_KEY")
    return {"Authorization": f"Bearer {key}"} if key else {}


def pages(client: Client, visit: Visit) -> Iterator[list[Item]]:
    """Spans come in the order of their arrival, newest first, so none is ever too late."""
    route = f"/v1/projects/{quote(visit.project, safe='')}"
    query = {"start_time": iso(visit.first_at) if visit.first_at > EPOCH else None}
    trace_of: dict[str, str] = {}
    for page in client.pages(partial(_page, client, f"{route}/spans", query)):
        spans = visit.unseen(page.data)
        if page.data and not spans:
            break
        visit.note_starts(spans, "start_time")
        for span in spans:
            ids = as_object(field(span, "context"))
            if "span_id" in ids and "trace_id" in ids:
                trace_of[str(ids["span_id"])] = str(ids["trace_id"])
        yield spans
    # Annotations can be listed only by what they are about.
    trace_of |= visit.stored_spans(visit.scores_from)
    for annotations in _annotations(client, route, "span", list(trace_of)):
        yield [_with_trace(each, trace_of) for each in visit.unseen(annotations)]
    for annotations in _annotations(client, route, "trace", sorted(set(trace_of.values()))):
        yield visit.unseen(annotations)


def _page(client: Client, route: str, query: dict[str, Any], cursor: str | None) -> _Page:
    return client.ask(_Page, route, query | {"limit": _PAGE_SIZE, "cursor": cursor})


def _annotations(client: Client, route: str, subject: str, ids: list[str]) -> Iterator[list[Raw]]:
    size = _IDS_PER_REQUEST[subject]
    for start in range(0, len(ids), size):
        query = {f"{subject}_ids": ids[start : start + size]}
        try:
            for page in client.pages(
                partial(_page, client, f"{route}/{subject}_annotations", query)
            ):
                yield page.data
        except SourceError as error:
            if error.code != NOT_FOUND:  # which says that all of these have been deleted
                raise


def _with_trace(annotation: Item, trace_of: dict[str, str]) -> Item:
    """A span's annotation does not say which run it is about."""
    if not (trace_id := trace_of.get(str(field(annotation, "span_id")))):
        return annotation
    return msgspec.json.encode(msgspec.json.decode(annotation) | {"trace_id": trace_id})
