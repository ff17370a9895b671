"""Sources in a bucket, against a real server."""

import gzip
import json
import socket
import subprocess
import sys
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from evalhouse.core.errors import EvalhouseError, SourceError
from evalhouse.core.plugins import PluginHost
from evalhouse.core.workspace import Workspace
from evalhouse.ingest import opening, pieces
from evalhouse.ingest.inputs import find_inputs, find_task_files, still_there
from evalhouse.ingest.pieces import Piece
from evalhouse.ingest.reading import PieceReader
from evalhouse.pipeline import incoming
from evalhouse.pipeline.cluster import loading as cluster_loading
from evalhouse.pipeline.state import reason_to_build
from tests.pipeline.test_load import load, raw
from tests.support.bucket import SECRET
from tests.support.search import leaks
from tests.support.traces import run

RUN_IDS = "select distinct trace_id from spans order by all"


@pytest.fixture
def requests(monkeypatch):
    """How many requests of each sort evalhouse makes in this process."""
    from aiobotocore.client import AioBaseClient

    counts, call = Counter(), AioBaseClient._make_api_call

    async def counting(client, operation, parameters):
        counts[operation] += 1
        return await call(client, operation, parameters)

    monkeypatch.setattr(AioBaseClient, "_make_api_call", counting)
    return counts


def listed(project):
    return find_inputs(Workspace.open(project.root))


def after_listing(monkeypatch, action):
    def find_then_act(workspace):
        files = find_inputs(workspace)
        action()
        return files

    monkeypatch.setattr(incoming, "find_inputs", find_then_act)


@pytest.mark.system
def test_a_bucket_goes_from_build_to_gate_to_erasure(project, bucket, requests):
    project.configure(
        sources=[
            {
                "path": bucket.url("traces/**/*.jsonl{,.gz}"),
                "set": {"cohorts": {"region": "eu"}},
                "fields": {"task_id": "case"},
            },
            {"path": bucket.url("traces/suite.csv"), "kind": "tasks"},
        ],
        retention={"inbox": "0d"},
    )
    bucket.write("traces/a/1.jsonl", [run("r1", None, case="t1")])
    bucket.write("traces/2.jsonl.gz", gzip.compress(json.dumps(run("r2", "t2")).encode()))
    bucket.write("traces/suite.csv", "id,input\nt1,Hello\n")
    project.build()
    runs = "select run_id, task_id, cohorts ->> 'region' from agent_runs order by all"
    assert project.rows(runs) == [("r1", "t1", "eu"), ("r2", "t2", "eu")]
    assert project.rows("select task_id from tasks") == [("t1",)]
    assert requests == {"ListObjectsV2": 1, "GetObject": 3}

    assert reason_to_build(Workspace.open(project.copy(project.root.parent / "copy").root)) is None
    bucket.write("traces/3.jsonl", [run("r3")])
    assert (
        f"Not loaded yet: {bucket.url('traces/3.jsonl')}."
        in project.run("gate", "v1", "--no-build").err
    )

    erased = project.run("erase", "r1", "--yes")
    assert f"  {bucket.url('traces/a/1.jsonl')}\n" in erased.out
    assert project.rows("select run_id from agent_runs order by all") == [("r2",), ("r3",)]
    assert len(listed(project)) == 4
    assert not leaks(project, SECRET)

    bucket.client.delete_bucket(Bucket=bucket.name)
    for command in (["build"], ["gate", "v1"]):
        result = project.run(*command)
        assert (result.code, result.err.count("no such bucket")) == (4, 1)
    assert project.rows("select task_id from tasks") == [("t1",)]
    report = project.run("report")
    assert (report.code, "may be out of date" in " ".join(report.err.split())) == (0, True)


@pytest.mark.parametrize("request_bytes", [8 << 20, 4096])
@pytest.mark.system
def test_every_export_reads_as_it_does_from_disk(
    project, bucket, sdk_exports, monkeypatch, request_bytes
):
    monkeypatch.setattr(opening, "_REQUEST_BYTES", request_bytes)
    by_suffix = {"".join(path.suffixes): path for path in sorted(sdk_exports.rglob("*.*"))}
    for path in by_suffix.values():
        bucket.write(path.name, path.read_bytes())
        project.write(f"inbox/traces/{path.name}", path.read_bytes())
    project.configure(sources=[{"path": f"s3://{bucket.name}"}])

    records = {True: {}, False: {}}
    for file in listed(project):
        content = list(PieceReader(project.root, Piece(0, file), PluginHost(1)))
        records[file.source is None][file.name.rpartition("/")[2]] = content

    assert records[True] == records[False]
    assert {"eval", "json", "jsonl"} <= {name.rpartition(".")[2] for name in records[False]}


@pytest.mark.system
def test_a_later_night_lists_once_and_reads_only_what_changed(project, bucket, requests):
    project.configure(sources=[{"path": bucket.url("labels/"), "kind": "labels"}])
    for name, reviewer in (("same", "ann"), ("edited", "bob"), ("grown", "c")):
        bucket.write(f"labels/{name}.csv", f"run_id,criterion,score,reviewer\nr,c,1,{reviewer}")
    load(project)
    requests.clear()
    assert (load(project).file_count, requests) == (0, {"ListObjectsV2": 1})

    bucket.write("labels/edited.csv", "run_id,criterion,score,reviewer\nr,c,0,bob")
    bucket.write("labels/grown.csv", "run_id,criterion,score,reviewer\nr,c,1,cy\n")
    assert load(project).file_count == 2
    labels = raw(project, "select reviewer, score from labels order by all")
    assert labels == [("ann", 1), ("bob", 0), ("bob", 1), ("cy", 1)]


@pytest.mark.system
def test_keys_are_matched_as_file_names_are(project, bucket):
    wanted = ["a/b/c.json", "a/é +%20#?.json", "folder/deep/x", "odd [1]/x", "one.csv"]
    skipped = ["a/c.txt", "a/.d/e.json", "folder/", "folder/x.tmp", "folder2/x", "one.csv.old"]
    for key in wanted + skipped:
        bucket.write(key, "" if key.endswith("/") else [run(key)])
    paths = ["a/**/*.json", "folder", "odd [1]", "one.csv"]
    project.configure(
        sources=[{"path": "**/*.json", "kind": "labels"}, *({"path": bucket.url(p)} for p in paths)]
    )
    load(project)
    assert raw(project, RUN_IDS) == [(key,) for key in wanted]


@pytest.mark.parametrize("request_bytes", [8 << 20, 64])
@pytest.mark.system
def test_gzip_may_be_declared_as_the_encoding(project, bucket, monkeypatch, request_bytes):
    monkeypatch.setattr(opening, "_REQUEST_BYTES", request_bytes)
    project.configure(sources=[{"path": bucket.url()}])
    bucket.write("a.json", gzip.compress(json.dumps(run("r1")).encode()), ContentEncoding="gzip")
    load(project)
    assert raw(project, RUN_IDS) == [("r1",)]


@pytest.mark.system
def test_a_listing_of_several_pages_is_whole(project, bucket, monkeypatch):
    from s3fs import S3FileSystem

    call = S3FileSystem.call_s3
    monkeypatch.setattr(S3FileSystem, "call_s3", lambda *it, **more: call(*it, **more, MaxKeys=2))
    project.configure(sources=[{"path": bucket.url()}])
    for number in range(5):
        bucket.write(f"{number}.json", "")
    assert len(listed(project)) == 5


@pytest.mark.system
def test_a_large_object_is_read_in_ranges_with_true_line_numbers(project, bucket, monkeypatch):
    monkeypatch.setattr(pieces, "JOB_BYTES", 20_000)
    lines = [json.dumps(run(None, f"t{number % 7}", padding="x" * 200)) for number in range(300)]
    lines[249] = lines[249][:40]
    bucket.write("a.jsonl", "\n".join(lines))
    project.configure(sources=[{"path": bucket.url()}])
    assert len(list(pieces.plan_jobs(project.root, enumerate(listed(project))))) > 2

    load(project)

    assert raw(project, "select line from rejections") == [(250,)]
    assert raw(project, "select count(distinct trace_id) from spans") == [(299,)]


@pytest.mark.system
def test_small_objects_that_change_after_the_listing_load_as_they_are(project, bucket, monkeypatch):
    project.configure(sources=[{"path": bucket.url()}])
    bucket.write("a.jsonl", [run("old")])
    bucket.write("b.jsonl", [run("gone")])

    def change():
        bucket.write("a.jsonl", [run("new-1"), run("new-2")])
        bucket.delete("b.jsonl")

    after_listing(monkeypatch, change)
    assert load(project).rejection_count == 1
    assert raw(project, RUN_IDS) == [("new-1",), ("new-2",)]


@pytest.mark.parametrize("moment", ["after the listing", "between two requests"])
@pytest.mark.system
def test_a_large_object_that_is_replaced_stops_the_load(project, bucket, monkeypatch, moment):
    monkeypatch.setattr(opening, "_REQUEST_BYTES", 4096)
    project.configure(sources=[{"path": bucket.url()}])
    bucket.write("a.jsonl", [run(f"old-{number}", padding="x" * 9000) for number in range(200)])

    def replace():
        bucket.write("a.jsonl", [run(f"new-{number}", padding="x" * 9000) for number in range(200)])

    def read_and_replace(reader):
        records = read(reader)
        yield next(records)
        replace()
        yield from records

    with monkeypatch.context() as patch:
        if moment == "after the listing":
            after_listing(patch, replace)
        else:
            read = PieceReader.__iter__
            patch.setattr(PieceReader, "__iter__", read_and_replace)
        with pytest.raises(SourceError, match="replaced or deleted while it was being read"):
            load(project)

    assert raw(project, "from files") == []
    load(project)
    assert raw(project, "select left(trace_id, 3), count(*) from spans group by 1") == [
        ("new", 200)
    ]


@pytest.mark.parametrize(
    ("variable", "value", "advice"),
    [
        ("AWS_ACCESS_KEY_ID", "writer", "Access is denied"),
        ("AWS_ACCESS_KEY_ID", "lister", "Access is denied"),
        ("AWS_SECRET_ACCESS_KEY", "mistyped-secret", "refuses the credentials"),
        ("AWS_SESSION_TOKEN", "pasted-with\na-line-end", "the credentials"),
        ("AWS_PROFILE", "absent", "profile does not exist"),
    ],
)
@pytest.mark.system
def test_bad_access_stops_the_load(project, bucket, monkeypatch, variable, value, advice):
    project.configure(sources=[{"path": bucket.url(), "kind": "tasks"}])
    bucket.write("a.jsonl", [{"id": "t1"}])
    monkeypatch.setenv(variable, value)
    with pytest.raises(SourceError, match=advice) as caught:
        load(project)
    assert value not in str(caught.value)
    assert caught.value.__context__ is None
    assert raw(project, "from files") == []


@pytest.mark.system
def test_a_server_that_is_down_or_no_store_is_not_an_empty_source(project, bucket):
    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"<html><body>Sign in</body></html>")

    with socket.socket() as silent, HTTPServer(("127.0.0.1", 0), Page) as proxy:
        silent.bind(("127.0.0.1", 0))
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        for server, advice in ((silent, "does not answer"), (proxy.socket, "Check the endpoint")):
            endpoint = f"http://127.0.0.1:{server.getsockname()[1]}"
            project.configure(sources=[{"path": bucket.url(), "endpoint": endpoint}])
            with pytest.raises(SourceError, match=advice):
                listed(project)
    assert find_task_files(Workspace.open(project.root)) == []


@pytest.mark.system
def test_a_source_can_name_its_own_profile(project, bucket, monkeypatch, tmp_path):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "writer")
    profile = f"[traces]\naws_access_key_id = reader\naws_secret_access_key = {SECRET}\n"
    (tmp_path / "aws-credentials").write_text(profile)
    bucket.write("a.jsonl", [run("r1")])
    source = {"path": bucket.url(), "endpoint": bucket.endpoint, "profile": "traces"}
    project.configure(sources=[source])
    assert load(project).file_count == 1


@pytest.mark.system
def test_a_dask_worker_meets_the_credentials_of_each_night(project, bucket, monkeypatch, tmp_path):
    cluster = {"scheduler": "tcp://127.0.0.1:1", "shards": 1}
    project.configure(sources=[{"path": bucket.url()}], cluster=cluster)
    bucket.write("a.jsonl", [run("r1")])
    task = (Workspace.open(project.root), tmp_path, [[Piece(1, *listed(project))]])
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "writer")
    with pytest.raises(SourceError, match="Access is denied"):
        cluster_loading._read(*task)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "reader")
    assert cluster_loading._read(*task)[1][0].record_count == 1


@pytest.mark.system
def test_an_object_counts_as_still_there_unless_a_listing_lacks_it(project, bucket):
    project.configure(sources=[{"path": bucket.url("now/")}])
    bucket.write("now/kept", "")
    names = [bucket.url(key) for key in ("former/unknown", "now/kept", "now/deleted")]
    assert still_there(Workspace.open(project.root), names) == names[:2]


def test_a_missing_extra_is_named(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    project.configure(sources=[{"path": "s3://traces/"}])
    with pytest.raises(SourceError, match=r"evalhouse\[s3\]"):
        listed(project)


@pytest.mark.parametrize(
    ("sources", "advice"),
    [
        ([{"path": "s3://key:hunter2@traces/a"}], "plain bucket name"),
        ([{"path": "s3://*/a"}], "plain bucket name"),
        ([{"path": "gs://traces/a"}], "s3://BUCKET"),
        ([{"path": "s3://traces", "endpoint": "http://key:hunter2@127.0.0.1"}], "no credentials"),
        ([{"path": "exports", "profile": "work"}], "starts with s3://"),
        ([{"path": "s3://one/a", "profile": "work"}, {"path": "s3://one/b"}], "same endpoint"),
    ],
)
def test_a_source_that_cannot_work_is_refused_with_the_config(project, sources, advice):
    project.configure(sources=sources)
    with pytest.raises(EvalhouseError, match=advice) as caught:
        _ = Workspace.open(project.root).config
    assert "hunter2" not in str(caught.value)


def test_files_on_disk_load_without_fsspec(project):
    project.write("inbox/traces/a.jsonl", [run("r1")])
    program = (
        "import pathlib, sys; from evalhouse.pipeline.load import Workspace, load_inputs;"
        "load_inputs(Workspace.open(pathlib.Path())); print({'fsspec', 's3fs'} & {*sys.modules})"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=project.root, text=True)
    assert printed == "set()\n"
