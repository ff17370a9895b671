"""LangSmith's API: version 2 of the query for runs, and the list of feedback."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from msgspec import Raw, Struct

from evalhouse.ingest.servers.client import Client, Environment
from evalhouse.ingest.servers.visit import Item, Visit, field, instant, iso

_SELECTS = (
    *("ID", "TRACE_ID", "PARENT_RUN_IDS", "DOTTED_ORDER", "NAME", "RUN_TYPE", "START_TIME"),
    *("END_TIME", "INPUTS", "OUTPUTS", "ERROR", "EXTRA", "METADATA", "TAGS"),
    *("REFERENCE_EXAMPLE_ID", "PROMPT_TOKENS", "COMPLETION_TOKENS", "TOTAL_COST"),
)
_RUNS_PER_PAGE = 1000
_IDS_PER_QUERY = 100
_FEEDBACK_PER_PAGE = 100
_LONGEST_QUERY = timedelta(days=400)
_CLOCKS_DIFFER_BY = timedelta(days=1)


class _Runs(Struct):
    items: list[Raw]
    next_cursor: str | None = None

    @property
    def following(self) -> str | None:
        return self.next_cursor


class _Feedback(Struct):
    items: list[Raw]
    following: str | None


class _Project(Struct):
    id: str
    start_time: str | None = None


def headers(environment: Environment) -> dict[str, str]:
    key = {"X-Api-Key": environment.require("LANGSMITH_API_KEY")}
    workspace = environment.get("LANGSMITH_WORKSPACE_ID")
    return key | ({"X-Tenant-Id": workspace} if workspace else {})


def pages(client: Client, visit: Visit) -> Iterator[list[Item]]:
    found = client.ask(list[_Project], "/api/v1/sessions", {"name": visit.project, "limit": 1})
    if not found:
        raise client.failure(f"it has no project '{visit.project}'", "Correct `project`.")
    project = found[0]
    query = {"project_ids": [project.id], "selects": _SELECTS, "page_size": _RUNS_PER_PAGE}
    for search in _searches(visit, instant(project.start_time) or visit.now):
        for page in client.pages(partial(_runs, client, query | search)):
            visit.note_starts(page.items, "start_time")
            yield visit.unseen(page.items)
    for feedback in client.pages(partial(_feedback, client, project.id, visit.scores_from)):
        # The rest is about a whole project or experiment.
        yield visit.unseen(
            each for each in feedback.items if field(each, "run_id") or field(each, "trace_id")
        )


def _searches(visit: Visit, created_at: datetime) -> Iterator[dict[str, Any]]:
    """The runs that started within the overlap, and earlier ones that had not ended."""
    end = visit.now + _CLOCKS_DIFFER_BY
    longest = _period(end - _LONGEST_QUERY, end)
    while end > max(visit.spans_from, created_at - _CLOCKS_DIFFER_BY):
        start = max(end - _LONGEST_QUERY, visit.spans_from)
        yield _period(start, end)
        end = start
    ids = sorted(visit.stored_spans(visit.scores_from, only_open=True))
    for first in range(0, len(ids), _IDS_PER_QUERY):
        yield longest | {"ids": ids[first : first + _IDS_PER_QUERY]}


def _period(start: datetime, end: datetime) -> dict[str, Any]:
    return {"min_start_time": iso(start), "max_start_time": iso(end)}


def _runs(client: Client, query: dict[str, Any], cursor: str | None) -> _Runs:
    return client.ask(
        _Runs, "/api/v2/runs/query", {}, query | ({"cursor": cursor} if cursor else {})
    )


def _feedback(client: Client, project_id: str, start: datetime, offset: str | None) -> _Feedback:
    query = {"session": project_id, "min_created_at": iso(start), "limit": _FEEDBACK_PER_PAGE}
    items = client.ask(list[Raw], "/api/v1/feedback", query | {"offset": offset or 0})
    is_full = len(items) >= _FEEDBACK_PER_PAGE
    return _Feedback(items, str(int(offset or 0) + len(items)) if is_full else None)
