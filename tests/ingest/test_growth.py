"""A file that grows is read from near where it ended, and gives what reading it whole does."""

import json
import random

import pytest

from evalhouse.core.workspace import Workspace
from evalhouse.ingest import pieces
from evalhouse.pipeline import incoming
from tests.pipeline.test_load import load, raw
from tests.support.project import Project
from tests.support.traces import run

NAME = "inbox/traces/a.jsonl"
LATEST = """
select trace_id, arg_max(digest, (file_id, record_number)) from spans group by all order by all
"""
REJECTED = """
select line, reason, mentions, is_cut_off from rejections
where file_id = (select max(file_id) from files) order by all
"""


@pytest.fixture
def starts(monkeypatch):
    """The byte at which each load began to read the file. Pieces are small, and read here."""
    found = []

    def read_here(read, jobs):
        found.append(jobs[0][0].start)
        yield from map(read, jobs)

    monkeypatch.setattr(pieces, "JOB_BYTES", 6000)
    monkeypatch.setattr(pieces, "TAIL_BYTES", 500)
    monkeypatch.setattr(incoming, "map_in_processes", read_here)
    return found


def lines(records):
    return "".join(f"{json.dumps(each)}\n" for each in records)


def runs(count, **fields):
    return lines(run(f"r{number}", **fields) for number in range(count))


def state(project):
    return raw(project, LATEST), raw(project, REJECTED)


def read_at_once(project, tmp_path):
    other = Project(tmp_path / "at once")
    other.write(".evalhouse/key", Workspace.open(project.root).key.hex())
    other.write(NAME, (project.root / NAME).read_text())
    load(other)
    return state(other)


@pytest.mark.parametrize("seed", range(2))
def test_growing_by_any_bytes_gives_what_one_reading_does(project, tmp_path, starts, seed):
    chance = random.Random(seed)
    content = "".join(
        lines([run(f"r{chance.randrange(60)}", output=chance.choice("ab"))])
        if chance.random() > 0.05
        else chance.choice(['{"run_id": "torn", "inp\n', lines([run("bad", latency_ms="fast")])])
        for _ in range(240)
    )
    for end in (*sorted(chance.sample(range(4000, len(content)), 3)), len(content)):
        project.write(NAME, content[:end])
        load(project)
    assert starts[0] == 0 < starts[1] <= starts[2] <= starts[3]
    assert state(project) == read_at_once(project, tmp_path)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("Hello", "Hullo", 1) + runs(1, version="v2").replace("r0", "new"),
        lambda text: text.removesuffix(runs(1, output="Corrected")),
    ],
    ids=["an edit of the same length", "a last line taken back"],
)
def test_any_other_change_reads_it_all(project, tmp_path, starts, change):
    content = runs(100) + runs(1, output="Corrected")
    for text in (content, change(content)):
        project.write(NAME, text)
        load(project)
    assert starts == [0, 0]
    assert state(project) == read_at_once(project, tmp_path)


def test_equal_runs_without_ids_are_still_counted_through_the_file(project, starts):
    content = lines([run(None)]) + runs(100)
    for text in (content, content + lines([run(None)])):
        project.write(NAME, text)
        load(project)
    assert raw(project, "select count(distinct trace_id) from spans") == [(102,)]
