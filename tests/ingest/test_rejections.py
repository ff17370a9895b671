"""What the raw tables keep about a record that could not be read."""

import gzip
import hashlib
import json

from evalhouse.core.storage.connections import open_raw
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.tombstones import erase_runs, load_tombstones
from tests.pipeline.test_load import load, raw
from tests.support.traces import run


def test_a_file_whose_records_are_lost_is_cut_off_and_junk_is_not(project):
    line = json.dumps(run("r1")) + "\n"
    project.write("inbox/traces/cut.jsonl", line[:-9])
    project.write("inbox/traces/cut.jsonl.gz", gzip.compress(line.encode() * 9)[:-9])
    project.write("inbox/traces/junk.jsonl", line + "not a record\n")
    project.write("inbox/traces/cut.parquet", b"PAR1\x15\x04")
    project.write("inbox/traces/garbled.jsonl", "{oops " + line[1:-9])
    project.write("inbox/traces/wide.jsonl", line.encode("utf-16"))
    project.write("inbox/traces/notes.jsonl", "Ask about refunds.".encode("utf-16"))
    load(project)
    cut = "select parse_filename(path), bool_or(is_cut_off) from rejections natural join files"
    assert dict(raw(project, f"{cut} group by all")) == {
        "cut.jsonl": True,
        "cut.jsonl.gz": True,
        "junk.jsonl": False,
        "cut.parquet": True,
        "garbled.jsonl": True,
        "wide.jsonl": True,
        "notes.jsonl": False,
    }


def test_an_erasure_takes_a_runs_hash_out_of_rejections_for_good(project):
    unreadable = [run(each, latency_ms="slow") for each in ("gone", "kept")]
    project.write("inbox/traces/a.jsonl", [run("gone"), run("kept"), *unreadable])
    load(project)
    with open_raw(Workspace.open(project.root)) as db:
        load_tombstones(db)
        erase_runs(db, [db.execute("select hash_of('gone')").fetchall()[0][0]])
    project.write("inbox/traces/again.jsonl", unreadable)
    load(project)
    found = [each for (each,) in raw(project, "select unnest(mentions) from rejections")]
    counts = [found.count(hashlib.md5(each).hexdigest()) for each in (b"run gone", b"run kept")]
    assert counts == [0, 2]
