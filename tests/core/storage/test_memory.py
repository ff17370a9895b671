"""The memory that DuckDB gets in a build."""

import os

import duckdb
import pytest

from evalhouse.core.storage.memory import memory_limit
from evalhouse.core.workspace import Workspace

GB = 10**9


@pytest.fixture
def limit_at(project, monkeypatch):
    """The limit in bytes, given the sizes of the raw and derived files."""
    monkeypatch.delenv("EVALHOUSE_MEMORY", raising=False)
    workspace = Workspace(project.root)

    def limit(*sizes):
        for path, size in zip((workspace.derived_database, workspace.raw_database), sizes):  # noqa: B905
            path.touch()
            os.truncate(path, size)  # sparse
        return size_in_bytes(memory_limit(workspace))

    return limit


def size_in_bytes(text):
    return duckdb.execute("select parse_formatted_bytes(?)", [text]).fetchall()[0][0]


@pytest.fixture
def most():
    [(default,)] = duckdb.execute("select current_setting('memory_limit')").fetchall()
    return max(size_in_bytes(default) // 2, GB)


def test_a_new_or_small_workspace_gets_one_gigabyte(limit_at):
    assert limit_at() == limit_at(2 * GB, 4 * GB) == GB


def test_it_grows_with_the_history_as_far_as_the_machine_allows(limit_at, most):
    assert limit_at(3 * GB, 6 * GB) == min(1.5 * GB, most)
    assert limit_at(4000 * GB, 4000 * GB) == most


def test_a_given_limit_holds_at_any_size(limit_at, monkeypatch):
    monkeypatch.setenv("EVALHOUSE_MEMORY", "500MB")
    assert limit_at(60 * GB) == GB / 2
