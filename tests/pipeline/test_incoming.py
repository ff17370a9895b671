"""Reading that starts before the load that stores it."""

import os
import subprocess
import sys
import time

import psutil
import pytest

from evalhouse.core.workspace import Workspace
from evalhouse.ingest import pieces
from evalhouse.pipeline.incoming import reading_ahead
from tests.pipeline.test_load import load, raw
from tests.support.traces import run

pytestmark = pytest.mark.skipif(
    len(os.sched_getaffinity(0)) < 2, reason="one core needs no workers"
)


@pytest.fixture
def workspace(project, monkeypatch):
    """With two files, each a job for a worker."""
    monkeypatch.setattr(pieces, "JOB_BYTES", 1000)
    for name in "ab":
        project.write(f"inbox/traces/{name}.jsonl", [run(name, input="About order ZX-12345.")])
    return Workspace.open(project.root)


def wait_until_read(workspace):
    deadline = time.monotonic() + 60
    while len(list(workspace.private.glob("incoming/spans/*.parquet"))) < 2:
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_load_stores_what_was_read_ahead(project, workspace):
    with reading_ahead(workspace):
        wait_until_read(workspace)
        for path in workspace.inbox.rglob("*.jsonl"):
            path.unlink()
        load(project)
    assert raw(project, "select trace_id from spans order by all") == [("a",), ("b",)]


def test_a_pattern_that_is_added_meanwhile_is_redacted(project, workspace):
    with reading_ahead(workspace):
        wait_until_read(workspace)
        project.configure(privacy={"patterns": {"order": r"ZX-\d+"}})
        load(project)
    texts = [text for (text,) in raw(project, "select input from spans")]
    assert len(texts) == 2
    assert all(text.startswith("About order") and "ZX-" not in text for text in texts)


def test_without_a_load_nothing_is_left(project, workspace):
    before = set(psutil.Process().children())
    with reading_ahead(workspace):
        assert set(psutil.Process().children()) - before
    assert set(psutil.Process().children()) <= before
    assert not (workspace.private / "incoming").exists()
    assert raw(project, "from files") == []


def test_a_reader_is_not_imported_by_the_build(project):
    project.write("own_reader.py", "def read(content):\n    return []\n")
    project.configure(sources=[{"path": "logs", "format": "own_reader:read"}])
    with reading_ahead(Workspace.open(project.root)):
        assert str(project.root) not in sys.path


def test_workers_can_be_stopped_while_they_send_results():
    script = (
        "from evalhouse.core.parallel import map_in_processes\n"
        "for _ in range(3):\n"
        "    results = map_in_processes(bytes, [20_000_000] * 20)\n"
        "    next(results)\n"
        "    results.close()"
    )
    assert subprocess.run([sys.executable, "-c", script], timeout=60, check=False).returncode == 0
