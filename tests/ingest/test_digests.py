"""Which files count as loaded, once their stamps no longer tell."""

import os
import random
from itertools import pairwise

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhouse.core.workspace import Workspace
from evalhouse.ingest.content_hash import BLOCK_BYTES, file_digest, hash_stretch
from evalhouse.ingest.digests import settle_digests, unloaded_files
from evalhouse.ingest.inputs import find_inputs, listed_once
from evalhouse.pipeline.load import load_inputs
from tests.support.project import Project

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
    settle_digests(db, Workspace(project.root))
    copy = project.copy(tmp_path / "copy")
    assert unloaded_files(db, Workspace(copy.root)) == []

    before = (copy.root / name).stat()
    path = copy.write(name, "a" * (before.st_size - 1) + "b")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert unloaded_files(db, Workspace(copy.root)) == [name]


def test_what_is_written_during_a_build_does_not_pass_for_loaded(project, db):
    with listed_once(workspace := Workspace(project.root)):
        project.write(SMALL, "written later")
        settle_digests(db, workspace)
    assert unloaded_files(db, workspace) == [SMALL]


def test_the_same_content_is_not_loaded_if_it_is_to_be_read_another_way(project, db):
    settle_digests(db, Workspace(project.root))
    project.configure(sources=[{"path": SMALL, "format": "otlp"}])
    assert unloaded_files(db, Workspace(project.root)) == [SMALL]


def test_a_load_leaves_the_digests_of_what_it_read(project, db, tmp_path):
    load_inputs(Workspace.open(project.root))
    copy = project.copy(tmp_path / "copy")
    copy.write(SMALL, "b" * 10)
    assert unloaded_files(db, Workspace(copy.root)) == [SMALL]


def test_a_load_that_is_never_published_keeps_the_published_files_digests(project, db, tmp_path):
    load_inputs(Workspace.open(project.root))
    copy = Workspace.open(project.copy(tmp_path / "copy").root)
    load_inputs(copy)
    assert unloaded_files(db, copy) == []


def test_blocks_that_change_places_change_the_digest(project):
    def digest(*letters):
        project.write(LARGE, "".join(letter * BLOCK_BYTES for letter in letters))
        [file] = find_inputs(Workspace(project.root))
        return file_digest(file, [hash_stretch(str(project.root), file)])

    assert digest("a", "b") == digest("a", "b") != digest("b", "a")


@pytest.fixture(scope="module")
def three_blocks(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("digests") / "workspace")
    project.write(LARGE, random.Random(0).randbytes(3 * BLOCK_BYTES // 2 - 1).hex())
    return str(project.root), *find_inputs(Workspace(project.root))


@given(st.sets(st.integers(1, 3 * BLOCK_BYTES - 3) | st.just(BLOCK_BYTES), max_size=5))
def test_any_cuts_give_the_digest_of_the_whole_file(three_blocks, cuts):
    root, file = three_blocks
    stretches = [
        hash_stretch(root, file, *ends) for ends in pairwise([0, *sorted(cuts), file.size])
    ]
    assert file_digest(file, stretches) == file_digest(file, [hash_stretch(root, file)]) is not None
