"""How a command ends when something other than the user's input goes wrong."""

import errno
import os
import signal
import subprocess
import sys
import time

import pytest

from evalhouse.core.failures import explained
from evalhouse.core.parallel import map_in_processes
from evalhouse.core.workspace import Workspace
from evalhouse.ingest import pieces
from evalhouse.pipeline.load import load_inputs
from tests.support.traces import run

EVALHOUSE = [sys.executable, "-m", "evalhouse"]
READERS = """
import pathlib, time

def slow(content):
    pathlib.Path(__file__).with_name("reading").touch()
    time.sleep(600)

def hungry(content):
    raise MemoryError
"""


def read_with(project, function):
    project.write("own.py", READERS)
    project.write("a.txt", "x" * pieces.JOB_BYTES)
    project.configure(sources=[{"path": "*.txt", "format": f"own:{function}"}])


@pytest.mark.parametrize("files", [1, 2])
def test_ctrl_c_exits_130_at_once_without_a_traceback(project, files):
    read_with(project, "slow")
    if files == 2:  # which worker processes read
        project.write("b.txt", "y")
    build = subprocess.Popen(
        [*EVALHOUSE, "build"],
        cwd=project.root,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        while not (project.root / "reading").exists():
            assert build.poll() is None, build.stderr.read()
            time.sleep(0.05)
        os.killpg(build.pid, signal.SIGINT)
        _, err = build.communicate(timeout=60)
    finally:
        build.kill()
    assert (build.returncode, err) == (130, "Interrupted.\n")


@pytest.mark.parametrize("query", ["select 1", "from range(100000)"])
def test_a_closed_pipe_is_silent(demo, query):
    reading, writing = os.pipe()
    os.close(reading)
    command = [*EVALHOUSE, "sql", query, "-f", "csv"]
    result = subprocess.run(command, cwd=demo.root, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (result.returncode, result.stderr) == (141, b"")


def test_lack_of_memory_rejects_no_file(project):
    read_with(project, "hungry")
    with pytest.raises(MemoryError):
        load_inputs(Workspace.open(project.root))


def test_a_database_without_memory_names_the_setting(project, monkeypatch):
    monkeypatch.setenv("EVALHOUSE_MEMORY", "3MB")
    project.write("inbox/traces/a.jsonl", [run("r1")])
    result = project.run("build")
    assert result.code == 4
    assert all(words in result.err for words in ("EVALHOUSE_MEMORY", "Nothing was published"))


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one core needs no workers")
def test_a_killed_worker_is_explained():
    with pytest.raises(RuntimeError) as caught:
        list(map_in_processes(signal.raise_signal, [signal.SIGKILL] * 2))
    assert "worker process was killed" in str(explained(caught.value))


def test_faults_of_the_machine_are_told_from_bugs():
    wrapped = RuntimeError("step failed")
    wrapped.__cause__ = OSError(errno.EROFS, os.strerror(errno.EROFS), "a/b")
    assert all(words in str(explained(wrapped)) for words in ("read-only", "a/b"))
    assert explained(KeyError("x")) is None
