"""Langfuse's public API: version 2 of observations, and version 3 of scores."""

import json
from collections.abc import Iterator
from functools import partial

from msgspec import Raw, Struct

from evalhouse.core.errors import SourceError
from evalhouse.core.values import as_object
from evalhouse.ingest.servers.client import NOT_FOUND, Client, Environment, basic
from evalhouse.ingest.servers.visit import Item, Visit, field, iso

_OBSERVATIONS = {"fields": "core,basic,io,metadata,model,usage,prompt,trace_context", "limit": 1000}
_SCORES = {"fields": "details,subject,annotation", "limit": 100}
_CUT_AT = 200


class _Meta(Struct):
    cursor: str | None = None


class _Page(Struct):
    data: list[Raw]
    meta: _Meta

    @property
    def following(self) -> str | None:
        return self.meta.cursor


class _Project(Struct):
    id: str
    name: str


class _Projects(Struct):
    data: list[_Project]


def headers(environment: Environment) -> dict[str, str]:
    keys = map(environment.require, ("LANGFUSE_PUBLIC_KEY", "LANGFUSE_SECRET_KEY"))
    return basic(*keys)


def pages(client: Client, visit: Visit) -> Iterator[list[Item]]:
    if visit.project:
        _check_project(client, visit.project)
    for period in _periods(visit):
        for page in client.pages(partial(_observations, client, period, set())):
            visit.note_starts(page.data, "startTime")
            yield visit.unseen(page.data)
    query = _SCORES | {"fromTimestamp": iso(visit.scores_from)}
    route = "/api/public/v3/scores"
    for page in client.pages(lambda cursor: client.ask(_Page, route, query | {"cursor": cursor})):
        yield visit.unseen(filter(_is_about_a_run, page.data))


def _periods(visit: Visit) -> Iterator[dict[str, str]]:
    """What started within the overlap, and what started earlier but ended within it."""
    start = iso(visit.spans_from)
    yield {"fromStartTime": start}
    if visit.scores_from < visit.spans_from:
        has_ended = {"type": "datetime", "column": "endTime", "operator": ">=", "value": start}
        earlier = {"fromStartTime": iso(visit.scores_from), "toStartTime": start}
        yield earlier | {"filter": json.dumps([has_ended])}


def _is_about_a_run(score: Item) -> bool:
    return as_object(field(score, "subject")).get("kind") != "experiment"


def _check_project(client: Client, project: str) -> None:
    """The keys choose the project, so those of another would load its runs without a word."""
    try:
        own = client.ask(_Projects, "/api/public/projects", {}).data
    except SourceError as error:
        if error.code == NOT_FOUND:  # a gateway may pass only the routes that hold data
            return
        raise
    if not any(project in (each.id, each.name) for each in own):
        raise client.failure(
            f"the keys are not those of the project '{project}'", "Correct the keys or `project`."
        )


def _observations(
    client: Client, period: dict[str, str], long_keys: set[str], cursor: str | None
) -> _Page:
    """Langfuse cuts metadata values short unless their keys are named, so it is asked again."""
    query = _OBSERVATIONS | period | {"cursor": cursor}
    while True:
        expanded = {"expandMetadata": ",".join(sorted(long_keys)) or None}
        page = client.ask(_Page, "/api/public/v2/observations", query | expanded)
        cut = {
            key
            for observation in page.data
            for key, value in as_object(field(observation, "metadata")).items()
            if isinstance(value, str) and len(value) >= _CUT_AT
        }
        if cut <= long_keys:
            return page
        long_keys |= cut
