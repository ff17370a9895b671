"""MLflow 3's tracking server: a search gives each trace's `info`, and a request each its spans."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct

from evalhouse.core.errors import SourceError
from evalhouse.ingest.servers.client import NOT_FOUND, Client, Environment, basic
from evalhouse.ingest.servers.visit import Item, Visit, field, instant

_TRACES_PER_PAGE = 500
_CONNECTIONS = 4
_SETTLING = timedelta(hours=1)

_encode = msgspec.json.Encoder(order="sorted").encode


class _Page(Struct):
    traces: list[dict[str, Any]] = []
    next_page_token: str | None = None

    @property
    def following(self) -> str | None:
        return self.next_page_token


class _Experiment(Struct):
    experiment_id: str


class _Found(Struct):
    experiment: _Experiment


def headers(environment: Environment) -> dict[str, str]:
    token, user, password, workspace = (
        environment.get(f"MLFLOW_{name}")
        for name in ("TRACKING_TOKEN", "TRACKING_USERNAME", "TRACKING_PASSWORD", "WORKSPACE")
    )
    given = {"X-MLFLOW-WORKSPACE": workspace} if workspace else {}
    if user and password:
        return given | basic(user, password)
    return given | ({"Authorization": f"Bearer {token}"} if token else {})


def pages(client: Client, visit: Visit) -> Iterator[list[Item]]:
    """Assessments are part of `info`, so a trace with a new one is fetched again."""
    experiment = {"experiment_id": _experiment_id(client, visit.project)}
    start = min(visit.spans_from, visit.scores_from)
    search = {
        "locations": [{"type": "MLFLOW_EXPERIMENT", "mlflow_experiment": experiment}],
        "filter": f"attributes.timestamp_ms >= {int(start.timestamp() * 1000)}",
        # Pages are offsets. In this order, a trace that arrives meanwhile hides no other.
        "order_by": ["timestamp_ms DESC"],
        "max_results": _TRACES_PER_PAGE,
    }
    threads = ThreadPoolExecutor(_CONNECTIONS)
    try:
        for page in client.pages(partial(_search, client, search)):
            infos = [_encode(info) for info in page.traces]
            visit.note_starts(infos, "request_time")
            due = [
                each for each in infos if visit.unseen([each]) or _may_grow(each, visit.newest_at)
            ]
            for trace in threads.map(partial(_with_spans, client, visit), due):
                yield visit.unseen(trace)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _experiment_id(client: Client, project: str) -> str:
    """`project` is the experiment's name, or else its id."""
    route = "/api/2.0/mlflow/experiments"
    try:
        found = client.ask(_Found, f"{route}/get-by-name", {"experiment_name": project})
    except SourceError as error:
        if not (error.code == NOT_FOUND and project.isdecimal()):
            raise
        found = client.ask(_Found, f"{route}/get", {"experiment_id": project})
    return found.experiment.experiment_id


def _search(client: Client, search: dict[str, Any], token: str | None) -> _Page:
    body = search | ({"page_token": token} if token else {})
    return client.ask(_Page, "/api/3.0/mlflow/traces/search", {}, body)


def _may_grow(info: bytes, time: datetime) -> bool:
    """Whether spans may arrive after that time, without a change to `info`."""
    start = instant(field(info, "request_time")) or time
    return field(info, "state") == "IN_PROGRESS" or start >= time - _SETTLING


def _with_spans(client: Client, visit: Visit, info: bytes) -> list[Item]:
    """The trace as `Trace.to_json()` writes it, unless all its spans are yet to come."""
    query = {"request_id": field(info, "trace_id")}
    try:
        data = client.download("/ajax-api/3.0/mlflow/get-trace-artifact", query)
    except SourceError as error:
        if error.code != NOT_FOUND:
            raise
        data = b'{"spans":[]}'  # deleted meanwhile, or never uploaded: the reader says so
    if _may_grow(info, visit.now) and field(data, "spans") == []:
        return []
    return [b'{"info":%s,"data":%s}' % (info, data)]
