"""Langfuse and LangSmith on loopback, written from their API specs.

Each refuses what its spec refuses, returns only the fields that were asked for, and lists the
newest first. Every page of two records is followed by an empty one, as Langfuse's spec allows.
"""

import base64
import json
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

KEYS = {
    "LANGFUSE_PUBLIC_KEY": "pk-lf-of-the-tests",
    "LANGFUSE_SECRET_KEY": "sk-lf-of-the-tests",
    "LANGSMITH_API_KEY": "lsv2_of_the_tests",
}
PROJECT_ID = "5d7c2a1e-0000-4000-8000-000000000001"

_LANGFUSE_GROUPS = {
    "core": "id traceId startTime endTime projectId parentObservationId type",
    "basic": "name level statusMessage version environment userId sessionId isRootObservation",
    "io": "input output",
    "metadata": "metadata",
    "model": "model modelParameters",
    "usage": "usageDetails costDetails totalCost",
    "prompt": "promptName promptVersion",
    "trace_context": "tags release traceName",
}
_SCORE_CORE = "id projectId name value dataType source timestamp environment createdAt updatedAt"
_SCORE_GROUPS = {"details": "comment configId", "subject": "subject", "annotation": "authorUserId"}


class Mock:
    """`faults` holds replies to give in place of the next ones. None lets a request through."""

    name = ""
    page_size = 2

    def __init__(self):
        self.spans, self.scores, self.faults, self.requests = [], [], [], []
        self.url = ""

    def source(self, **settings):
        return {"server": self.name, "url": self.url, "project": "support", **settings}

    def answer(self, path, query, headers):
        self.requests.append((path, query))
        if self.faults and (fault := self.faults.pop(0)):
            return fault
        if not self.admits(headers):
            return 401, {}, {"message": f"Invalid credentials: {dict(headers)}"}
        try:
            return 200, {}, self.reply(path, query)
        except (AssertionError, KeyError) as error:
            return 400, {}, {"message": repr(error)}

    def page(self, rows, cursor):
        """The rows at the cursor, and the cursor that follows."""
        start, _, is_empty = (cursor or "0").partition(":")
        if is_empty:
            return [], start
        end = int(start) + self.page_size
        return rows[int(start) : end], f"{end}:empty" if end < len(rows) else None


class Langfuse(Mock):
    name = "langfuse"

    def admits(self, headers):
        pair = f"{KEYS['LANGFUSE_PUBLIC_KEY']}:{KEYS['LANGFUSE_SECRET_KEY']}"
        return headers["Authorization"] == f"Basic {base64.b64encode(pair.encode()).decode()}"

    def reply(self, path, query):
        if path == "/api/public/projects":
            return {"data": [{"id": PROJECT_ID, "name": "support"}]}
        groups, limit = query.get("fields", "").split(","), int(query.get("limit", 50))
        if path == "/api/public/v2/observations":
            assert limit <= 1000
            rows = _newest_first(self.spans, "startTime", query.get("fromStartTime"))
            if end := query.get("toStartTime"):
                rows = [row for row in rows if _time(row["startTime"]) < _time(end)]
            for rule in json.loads(query.get("filter", "[]")):
                assert (rule["type"], rule["operator"]) == ("datetime", ">=")
                timed = [row for row in rows if str(row[rule["column"]])[:4].isdigit()]
                rows = [row for row in timed if _time(row[rule["column"]]) >= _time(rule["value"])]
            names = " ".join(_LANGFUSE_GROUPS[each] for each in ("core", *groups))
        else:
            assert (path, limit <= 100) == ("/api/public/v3/scores", True)
            rows = _newest_first(self.scores, "timestamp", query.get("fromTimestamp"))
            names = " ".join([_SCORE_CORE, *(_SCORE_GROUPS[each] for each in groups)])
        rows, cursor = self.page(rows, query.get("cursor"))
        rows, whole = _with_only(names.split(), rows), query.get("expandMetadata", "").split(",")
        for row in rows:
            if given := row.get("metadata"):
                row["metadata"] = {k: v if k in whole else v[:200] for k, v in given.items()}
        return {"data": rows, "meta": {"cursor": cursor} if cursor else {}}


class LangSmith(Mock):
    name = "langsmith"
    created_at = "2024-01-01T00:00:00"

    def admits(self, headers):
        return headers["X-Api-Key"] == KEYS["LANGSMITH_API_KEY"]

    def reply(self, path, query):
        if path == "/api/v1/sessions":
            project = {"id": PROJECT_ID, "name": "support", "start_time": self.created_at}
            project |= {"tenant_id": PROJECT_ID, "reference_dataset_id": None}
            return [project] if query["name"] == "support" else []
        if path == "/api/v1/feedback":
            start, limit = int(query.get("offset", 0)), int(query.get("limit", 100))
            assert (query["session"], limit <= 100) == (PROJECT_ID, True)
            rows = _newest_first(self.scores, "created_at", query.get("min_created_at"))
            return rows[start : start + limit]
        assert (path, query["project_ids"]) == ("/api/v2/runs/query", [PROJECT_ID])
        assert 1 <= query.get("page_size", 100) <= 1000
        now = datetime.now(UTC)
        start = query.get("min_start_time", (now - timedelta(days=1)).isoformat())
        end = _time(query.get("max_start_time", now.isoformat()))
        assert end - _time(start) <= timedelta(days=401)
        rows = _newest_first(self.spans, "start_time", start)
        rows = [row for row in rows if _time(row["start_time"]) < end]
        rows = [row for row in rows if row["id"] in query.get("ids", [row["id"]])]
        rows, cursor = self.page(rows, query.get("cursor"))
        rows = [row | {"run_type": row["run_type"].upper()} for row in rows]
        names = [name.lower() for name in query.get("selects", ["ID"])]
        return {"items": _with_only(names, rows), "next_cursor": cursor}


def _time(text):
    return datetime.fromisoformat(text)


def _newest_first(rows, name, start):
    kept = [row for row in rows if not start or _time(row[name]) >= _time(start)]
    return sorted(kept, key=lambda row: _time(row[name]), reverse=True)


def _with_only(names, rows):
    return [{name: row[name] for name in names if name in row} for row in rows]


@contextmanager
def serving(mock):
    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            address = urlsplit(self.path)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            query = json.loads(body) if body else dict(parse_qsl(address.query))
            status, headers, reply = mock.answer(address.path, query, self.headers)
            content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
            self.send_response(status)
            sent = {"Content-Type": "application/json", "Content-Length": len(content), **headers}
            for name, value in sent.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = respond  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        mock.url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield mock
        finally:
            server.shutdown()
