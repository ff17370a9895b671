"""Fetching from the mocks of Langfuse and LangSmith."""

import json
import socket
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhouse.core.errors import EvalhouseError, SourceError
from evalhouse.core.storage.connections import open_raw
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.servers import client
from evalhouse.ingest.servers.fetching import has_news
from evalhouse.pipeline import load
from tests.support.mock_servers import KEYS, Langfuse, LangSmith, serving
from tests.support.project import Project

NOW = datetime.now(UTC).replace(microsecond=0)
EMAIL = "ann.lee@example.com"
RECORD_TABLES = ("spans", "messages", "labels", "judgments", "feedback", "outcomes")


def ago(hours):
    return (NOW - timedelta(hours=hours)).isoformat()


def observation(trace_id, hours, span_id="root", version="v1", **fields):
    return {
        "id": f"{trace_id}-{span_id}",
        "traceId": trace_id,
        "parentObservationId": None if span_id == "root" else f"{trace_id}-root",
        "type": "AGENT" if span_id == "root" else "TOOL",
        "name": span_id,
        "startTime": ago(hours),
        "endTime": ago(hours),
        "input": f"I am {EMAIL}",
        "output": "Hello",
        "metadata": {"task_id": trace_id.partition(".")[0], "agent_version": version},
        **fields,
    }


def score(trace_id, hours, value=1, kind="trace"):
    return {
        "id": f"score-{trace_id}",
        "name": "correct",
        "value": value,
        "dataType": "NUMERIC",
        "source": "ANNOTATION",
        "authorUserId": "reviewer-1",
        "timestamp": ago(hours),
        "updatedAt": ago(hours),
        "subject": {"kind": kind, "id": trace_id},
    }


@pytest.fixture(autouse=True)
def _keys_and_short_pauses(monkeypatch):
    for name, value in KEYS.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(client, "RETRY_SECONDS", (0.001,) * 3)


@pytest.fixture
def langfuse():
    with serving(Langfuse()) as mock:
        yield mock


@pytest.fixture
def langsmith(sdk_exports):
    with serving(LangSmith()) as mock:
        lines = (sdk_exports / "langsmith-langchain" / "runs.jsonl").read_text().splitlines()
        mock.spans = [json.loads(line) for line in lines]
        # They are older than one query may reach back.
        shift = NOW - timedelta(days=500) - datetime.fromisoformat(mock.spans[0]["start_time"])
        for run in mock.spans:
            for name in ("start_time", "end_time"):
                run[name] = (datetime.fromisoformat(run[name]) + shift).isoformat()
        mock.created_at = ago(24 * 501)
        yield mock


@pytest.fixture(params=["langfuse", "langsmith"])
def server(request):
    return request.getfixturevalue(request.param)


def load_into(project):
    return load.load_inputs(Workspace.open(project.root))


def raw(project, query):
    with open_raw(Workspace.open(project.root), read_only=True) as db:
        return db.execute(query).fetchall()


def records(project):
    own = "columns(lambda name: name not in ('file_id', 'record_number'))"
    return {name: raw(project, f"select {own} from {name} order by all") for name in RECORD_TABLES}


def news(project):
    workspace = Workspace.open(project.root)
    return has_news(workspace, workspace.config.sources[0])


def test_two_nights_give_the_records_of_a_file_export(project, tmp_path, langfuse, langsmith):
    project.configure(sources=[langfuse.source(), langsmith.source(url=f"{langsmith.url}/api/v1")])
    load_into(project)  # which makes the key, so that both workspaces have the same pseudonyms
    export = project.copy(tmp_path / "export")
    export.configure()
    long_value = {"task_id": "long", "agent_version": "v1", "plan": "step, " * 60}
    langfuse.spans = [observation(f"t{n}", 50 - n) for n in range(5)]
    langfuse.spans.append(observation("long", 49, metadata=long_value))
    langfuse.scores = [score("t0", 48)]
    load_into(project)

    langfuse.spans += [observation("t5", 2), observation("t1", 49, "late")]
    langfuse.scores += [score("t1", 1), score("t2", 24 * 10)]
    run = langsmith.spans[0]
    about = {"run_id": run["id"], "trace_id": run["trace_id"], "feedback_source": {"type": "app"}}
    langsmith.scores = [
        about | {"id": str(n), "key": f"k{n}", "score": 1, "created_at": ago(n)} for n in range(205)
    ]
    load_into(project)

    export.write("inbox/traces/langfuse.jsonl", langfuse.spans + langfuse.scores)
    export.write("inbox/traces/langsmith.jsonl", langsmith.spans + langsmith.scores)
    export_load = load_into(export)
    assert (export_load.rejection_count, export_load.new_records["labels"]) == (0, 208)
    assert records(project) == records(export)


def test_a_later_fetch_asks_only_for_the_overlap_and_stores_nothing_twice(project, langfuse):
    project.configure(sources=[langfuse.source(overlap="2h", score_overlap="1d", since="30d")])
    langfuse.spans = [observation("too-old", 24 * 31), observation("t", 10)]
    assert load_into(project).new_records["spans"] == 1
    assert not news(project)
    assert load_into(project).file_count == 0
    [(_, spans), _, (_, scores)] = langfuse.requests[-3:]
    asked = [datetime.fromisoformat(t) for t in (spans["fromStartTime"], scores["fromTimestamp"])]
    assert asked == [NOW - timedelta(hours=12), NOW - timedelta(hours=34)]

    project.configure(sources=[langfuse.source(since="40d")])
    assert load_into(project).new_records["spans"] == 1


def test_a_run_that_lasts_longer_than_the_overlap_is_fetched_when_it_ends(
    project, langfuse, langsmith
):
    project.configure(sources=[langfuse.source(), langsmith.source()])
    langfuse.spans = [observation("long", 99, "step"), observation("t", 20)]
    langfuse.scores = [score("an-experiment", 1, kind="experiment")]
    run = {"run_type": "chain", "start_time": ago(100), "end_time": None}
    langsmith.spans = [
        run | {"id": "slow"},
        run | {"id": "u", "start_time": ago(20), "end_time": ago(20)},
    ]
    assert load_into(project).rejection_count == 0
    langfuse.spans.append(observation("long", 100, endTime=ago(1)))
    langsmith.spans[0]["end_time"] = ago(1)
    load_into(project)
    second = "select span_id, status from spans where file_id > 2 order by all"
    assert raw(project, second) == [("long-root", "ok"), ("slow", "ok")]
    assert load_into(project).file_count == 0


@pytest.mark.system
def test_fetched_spans_reach_the_shards_and_are_found_there(project, tmp_path, langsmith):
    from tests.support.cluster import running_cluster

    slow = {"id": "slow", "run_type": "chain", "start_time": ago(100), "end_time": None}
    langsmith.spans += [slow, slow | {"id": "u", "start_time": ago(20), "end_time": ago(20)}]
    with running_cluster(tmp_path, workers=1) as cluster:
        shards = {"scheduler": cluster.address, "shards": 2}
        project.configure(sources=[langsmith.source()], cluster=shards)
        assert load_into(project).new_records["spans"] == len(langsmith.spans)
        slow["end_time"] = ago(1)
        assert load_into(project).new_records["spans"] == 1
    assert raw(project, "from spans") == []


def test_a_span_from_the_future_hides_no_later_one(project, langfuse):
    project.configure(sources=[langfuse.source()])
    langfuse.spans = [observation("wrong-clock", -24 * 365)]
    load_into(project)
    langfuse.spans.append(observation("t", 1))
    assert load_into(project).new_records["spans"] == 1


def test_a_bad_record_costs_only_itself_and_stays_rejected(project, langfuse):
    project.configure(sources=[langfuse.source()])
    langfuse.spans = [observation("bad", 90, endTime=EMAIL), observation("t", 3, output="\ud83d")]
    assert load_into(project).new_records["spans"] == 1
    langfuse.spans.append(observation("u", 2))
    load_into(project)
    [(reason,)] = raw(project, "select reason from rejections where file_id = 2")
    assert "is not a time" in reason
    assert EMAIL not in reason


def test_a_load_that_fails_moves_no_cursor(project, langfuse, monkeypatch):
    project.configure(sources=[langfuse.source(overlap="1s")])
    load_into(project)
    langfuse.spans = [observation(f"t{n}", n) for n in range(5)]
    langfuse.faults = [None, None, None, *[(503, {}, b"")] * 4]
    with pytest.raises(SourceError, match="503"):
        load_into(project)
    with monkeypatch.context() as patch:
        patch.setattr(load, "store", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            load_into(project)
    assert load_into(project).new_records["spans"] == 5


def test_rate_limits_and_passing_faults_are_waited_out(project, server, monkeypatch):
    pauses = []
    clock = SimpleNamespace(wait=pauses.append, set=lambda: None)
    monkeypatch.setattr(client, "Event", lambda: clock)
    project.configure(sources=[server.source()])
    soon = format_datetime(datetime.now(UTC) + timedelta(seconds=300), usegmt=True)
    limits = [(429, {"Retry-After": each}, b"") for each in ("7", soon, "", "0", "0")]
    server.faults = [None, *limits, (502, {}, b""), (200, {"Content-Length": 9}, b"{")]
    assert load_into(project).file_count == 1
    assert pauses == [7, pytest.approx(300, abs=60), 60, 0.001, 0.001, 0.001, 0.001]


def test_a_reply_that_cannot_be_used_stops_the_load(project, langfuse):
    project.configure(sources=[langfuse.source()])
    for faults, said in [
        ([(429, {"Retry-After": "86400"}, b"")], "rate limit lasts more than 15 minutes"),
        ([(200, {}, b"<html>Sign in</html>")], "is not that of its API"),
        ([(200, {}, {"error": "no"})], "is not that of its API"),
        ([(400, {}, EMAIL.encode())], "answered 400"),
        ([(200, {}, {"data": [], "meta": {"cursor": "again"}})] * 2, "circle"),
    ]:
        langfuse.faults = [None, *faults]
        with pytest.raises(SourceError, match=said) as caught:
            load_into(project)
        assert EMAIL not in str(caught.value)
    assert raw(project, "from files") == []


def test_a_bad_key_is_named_and_never_shown(project, server, monkeypatch):
    project.configure(sources=[server.source(env_prefix="EU_")])
    for key in ("expired-key-123", "two\nlines-key-123", ""):
        for name in KEYS:
            monkeypatch.setenv(f"EU_{name}", key)
        with pytest.raises(EvalhouseError, match=f"EU_{server.name.upper()}_.*_KEY") as caught:
            load_into(project)
        assert "key-123" not in str(caught.value)


def test_the_wrong_project_is_refused(project, server):
    project.configure(sources=[server.source(project="billing")])
    with pytest.raises(SourceError, match="project 'billing'"):
        load_into(project)


def test_a_key_follows_no_redirect_and_no_proxy(project, server, monkeypatch):
    project.configure(sources=[server.source()])
    with serving(Langfuse()) as other:
        monkeypatch.setenv("HTTP_PROXY", other.url)
        monkeypatch.setenv("NO_PROXY", "")
        server.faults = [(307, {"Location": other.url}, b"")]
        with pytest.raises(SourceError, match="redirect is never followed"):
            load_into(project)
    assert other.requests == []


def test_a_server_that_is_down_stops_the_build(project):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        project.configure(sources=[{"server": "phoenix", "url": url, "project": "support"}])
        result = project.run("build")
    assert result.code == 4
    assert "/support cannot be read: no connection could be made" in result.err


def test_builds_gates_and_erasure(project, langfuse):
    """One story, since each build takes seconds."""
    gates = {"gates": [{"metric": "outcome.solved", "min": 0.5}]}
    solved = {"outcomes.solved": "1"}
    project.configure(sources=[langfuse.source(set=solved)], release=gates)
    langfuse.spans = [observation(f"t{n}.a", 2) for n in range(12)]
    assert "12 trace records" in project.build(dagster=True).out
    assert "Nothing new." in project.build().out
    assert project.run("gate", "v1", "--no-build").code == 0

    langfuse.faults = [(503, {}, b"")] * 8
    for options in ([], ["--no-build"]):
        result = project.run("gate", "v1", *options)
        assert (result.code, "cannot be read" in result.err) == (4, True)

    langfuse.spans.append(observation("t0.b", 1))
    result = project.run("gate", "v1", "--no-build")
    assert (result.code, "Not fetched yet" in result.err) == (2, True)
    load_into(project)  # as a build that went on to fail
    assert project.run("gate", "v1", "--no-build").code == 2

    result = project.run("erase", "t0.b", "--yes")
    assert "langfuse://127.0.0.1" in result.out, result.err
    langfuse.spans.append(observation("t0.b", 1, "late"))
    langfuse.scores.append(score("t0.b", 0))
    project.configure(sources=[langfuse.source(set=solved, since="9d")], release=gates)
    assert project.run("gate", "v1").code == 0
    assert project.value("select count(*) from agent_runs") == 12
    assert raw(project, "from labels") == []

    files = [path for path in project.root.rglob("*") if path.is_file()]
    for secret in (EMAIL, *KEYS.values()):
        assert [path for path in files if secret.encode() in path.read_bytes()] == []


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ({"server": "phoenix", "project": "p"}, "needs a `url`"),
        ({"server": "phoenix", "project": "p", "url": "http://a:hunter2@host"}, "no credentials"),
        ({"server": "phoenix", "project": "p", "url": "http://host:port"}, "needs a `url`"),
        ({"server": "mlflow", "url": "http://host"}, "`project`"),
        ({"server": "langfuse", "url": "http://host", "api_key": "hunter2"}, "unknown key"),
        ({"server": "langfuse", "url": "http://host", "path": "x"}, "has no `path`"),
        ({"server": "langfuse", "url": "http://host", "since": "May"}, "not an age"),
        ({"url": "http://host"}, "needs a `server`"),
        ({}, "needs a `path` or a `server`"),
    ],
)
def test_a_wrong_source_is_explained(tmp_path, source, said):
    with pytest.raises(EvalhouseError, match=said) as caught:
        Workspace.open(Project(tmp_path, sources=[source]).root).config  # noqa: B018
    assert "hunter2" not in str(caught.value)


@given(st.lists(st.sampled_from(["\\", "u", "d83d", "\ud83d", "\ude00", "😀", "NaN", '"'])))
def test_mending_a_reply_changes_only_halves_of_characters(parts):
    text = "".join(parts)
    mended = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    assert json.loads(client.well_formed(json.dumps([text, float("nan")]).encode())) == [
        mended,
        None,
    ]
