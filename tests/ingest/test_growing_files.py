"""Files that a build meets while they are still being written."""

import gzip
import json
import os

import pytest
from backports import zstd

from tests.pipeline.test_load import load, raw
from tests.support.project import Project
from tests.support.traces import run

HEADER = "run_id,criterion,score,reviewer\n"
LABELS = "select run_id, score, reviewer from labels order by all"
RUNS = [run(f"r{number}", input=f"{number**9}") for number in range(40)]
LINES = "".join(f"{json.dumps(each)}\n" for each in RUNS).encode()


def in_zstd_blocks(content):
    """Packed as a writer does that flushes after each line."""
    packer = zstd.ZstdCompressor()
    lines = content.splitlines(keepends=True)
    return b"".join(packer.compress(line, packer.FLUSH_BLOCK) for line in lines) + packer.flush()


def stored(project):
    spans = raw(project, "select trace_id, position, input from spans order by all")
    current = "select max(file_id) from files group by path"
    rejections = raw(project, f"select reason from rejections where file_id in ({current})")
    return spans, raw(project, LABELS), rejections


def test_a_file_cut_anywhere_and_then_finished_loads_as_a_finished_one(tmp_path, sdk_exports):
    files = {
        "labels/reviewer.csv": f"{HEADER}r1,c,1,ann\nr2,c,1,anné\n".encode(),
        "labels/score.csv": b"run_id,criterion,reviewer,score\r\nr3,c,ann,0.75\r\n",
        "labels/run.csv": b"criterion,score,reviewer,run_id\nc,1,ann,r456",
        "labels/quoted.csv": f'{HEADER}r5,c,1,"a ""b"""\n'.encode(),
        "labels/packed.csv.gz": gzip.compress(f"{HEADER}r6,c,1,ann".encode()),
        "traces/lines.jsonl.gz": gzip.compress(LINES),
        "traces/lines.jsonl.zst": in_zstd_blocks(LINES.replace(b': "r', b': "z')),
        "traces/array.json": json.dumps([run("a1"), run("a2")]).encode(),
        "traces/log.eval": (sdk_exports / "inspect-ai" / "support.eval").read_bytes(),
    }
    growing, finished = Project(tmp_path / "growing"), Project(tmp_path / "finished")
    for missing in (200, 30, 6, 5, 4, 3, 2, 1, 0):
        for name, content in files.items():
            growing.write(f"inbox/{name}", content[: max(len(content) - missing, 0)])
        load(growing)
    for name, content in files.items():
        finished.write(f"inbox/{name}", content)
    load(finished)

    spans, labels, rejections = stored(finished)
    assert (len(labels), rejections) == (6, [])
    assert stored(growing) == (spans, labels, [])


@pytest.mark.parametrize("pack", [gzip.compress, in_zstd_blocks])
def test_only_the_tail_of_a_cut_packed_file_waits(project, pack):
    project.write("inbox/traces/a.jsonl", pack(LINES)[:-30])
    result = load(project)
    assert 30 < result.new_records["spans"] < len(RUNS)
    assert result.rejection_count == 1


def test_a_zstd_file_that_is_cut_within_its_first_block_is_named(project):
    project.write("inbox/traces/a.jsonl.zst", zstd.compress(LINES)[:-30])
    load(project)
    assert raw(project, "select reason[:19] from rejections") == [("The file is cut off",)]


@pytest.mark.parametrize("later", [f"{HEADER}r1,c,1,an\nr2,c,0,bo", f"{HEADER}r2,c,0,bo\n\n\n\n"])
def test_a_last_row_stays_when_its_line_is_ended_or_its_file_replaced(project, later):
    project.write("inbox/labels/a.csv", f"{HEADER}r1,c,1,an")
    load(project)
    project.write("inbox/labels/a.csv", later)
    load(project)
    assert raw(project, LABELS) == [("r1", 1, "an"), ("r2", 0, "bo")]


def test_a_withdrawn_row_stays_if_another_file_has_it_too(project):
    project.write("inbox/labels/a.csv", f"{HEADER}r1,c,1,an")
    project.write("inbox/labels/b.csv", f"{HEADER}r1,c,1,an\n")
    load(project)
    project.write("inbox/labels/a.csv", f"{HEADER}r1,c,1,ann")
    load(project)
    assert raw(project, LABELS) == [("r1", 1, "an"), ("r1", 1, "ann")]


def test_a_half_written_id_leaves_the_published_run_that_it_seemed_to_name(project):
    project.write("inbox/traces/a.jsonl", [run("r1"), run("r12")])
    for run_id in ("r1", "r12"):
        project.write("inbox/labels/a.csv", f"criterion,score,reviewer,run_id\nc,1,ann,{run_id}")
        project.build_records()
        assert project.rows("select run_id from eval_records where human_labels != '{}'") == [
            (run_id,)
        ]


def test_pipes_link_circles_and_undecodable_names_do_not_stop_a_load(project):
    folder = project.write("inbox/traces/a.jsonl", [run("r1")]).parent
    os.mkfifo(folder / "pipe")
    (folder / "up").symlink_to(folder.parent)
    (folder / "self").symlink_to(folder / "self")
    project.write(os.fsdecode(b"inbox/traces/\xff.jsonl"), [run("r2")])
    result = load(project)
    assert (result.file_count, result.new_records["spans"], result.rejection_count) == (2, 1, 1)
