"""Which files count as loaded, once their stamps no longer tell."""

import os

import duckdb
import pytest

from evalhouse.ingest.inputs import find_inputs, listed_once
from evalhouse.warehouse.digests import remember_digests, unloaded_files
from evalhouse.workspace import Workspace

SMALL, LARGE = "inbox/traces/small.jsonl", "inbox/traces/large.jsonl"


@pytest.fixture
def db(project):
    """The `loaded_files` of a build that has read two files."""
    project.write(SMALL, "a" * 10)
    project.write(LARGE, "a" * 1_000_000)
    with duckdb.connect() as db:
        db.execute("create table loaded_files (file varchar, kind varchar, stamp varchar)")
        rows = [(f.name, f.kind, f.stamp) for f in find_inputs(Workspace(project.root))]
        db.executemany("insert into loaded_files values (?, ?, ?)", rows)
        yield db


@pytest.mark.parametrize("name", [SMALL, LARGE])
def test_a_copy_is_loaded_until_one_byte_differs(project, db, tmp_path, name):
    remember_digests(db, Workspace(project.root))
    copy = project.copy(tmp_path / "copy")
    assert unloaded_files(db, Workspace(copy.root)) == []

    before = (copy.root / name).stat()
    path = copy.write(name, "a" * (before.st_size - 1) + "b")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert unloaded_files(db, Workspace(copy.root)) == [name]


def test_what_is_written_during_a_build_does_not_pass_for_loaded(project, db):
    with listed_once(workspace := Workspace(project.root)):
        project.write(SMALL, "written later")
        remember_digests(db, workspace)
    assert unloaded_files(db, workspace) == [SMALL]


def test_the_same_content_is_not_loaded_if_it_is_to_be_read_another_way(project, db):
    remember_digests(db, Workspace(project.root))
    project.configure(sources=[{"path": SMALL, "format": "otlp"}])
    assert unloaded_files(db, Workspace(project.root)) == [SMALL]
