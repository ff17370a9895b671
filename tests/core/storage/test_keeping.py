"""DuckDB keeps running between steps, and no step can tell."""

import shutil

import duckdb
import pytest

from evalhouse.core.storage import connections, keeping
from evalhouse.core.storage.connections import delete_derived, has_table, open_raw, open_working
from evalhouse.core.storage.keeping import keeping_open, lent_to_dbt, stop_keeping
from evalhouse.core.workspace import Workspace


@pytest.fixture
def workspace(project):
    """With a table that one step has written, in the middle of a build."""
    with keeping_open(workspace := Workspace.open(project.root)):
        with open_working(workspace) as db:
            db.execute("create table made as select 1 as n; create table raw.loaded as from made")
        yield workspace


def is_running(workspace):
    return workspace.derived_database.with_suffix(".duckdb.wal").exists()


def test_the_file_is_whole_once_keeping_stops(workspace, tmp_path):
    assert is_running(workspace)
    stop_keeping()
    with open_working(workspace) as db:
        db.execute("insert into made values (2)")
    with duckdb.connect(shutil.copy(workspace.derived_database, tmp_path / "copy.duckdb")) as db:
        assert db.execute("from made order by n").fetchall() == [(1,), (2,)]


def test_a_deleted_database_is_gone_for_the_next_step(workspace):
    delete_derived(workspace)
    with open_working(workspace) as db:
        assert not has_table(db, "made")


def test_the_raw_tables_can_still_be_opened_alone(workspace):
    for read_only in (False, True):
        with open_raw(workspace, read_only=read_only) as db:
            assert has_table(db, "loaded")


def test_a_large_workspace_is_closed_after_each_step(workspace, monkeypatch):
    monkeypatch.setattr(keeping, "_SMALL_BYTES", 1)
    with open_working(workspace):
        pass
    assert not is_running(workspace)


def test_dbt_finds_raw_detached_and_leaves_no_setting_behind(workspace):
    settings = "select name, value from duckdb_settings() order by name"
    with open_working(workspace) as db:
        before = db.execute(settings).fetchall()
    config = connections.SETTINGS
    with lent_to_dbt(workspace), duckdb.connect(workspace.derived_database, config=config) as db:
        assert not has_table(db, "raw.loaded")
        db.execute("set preserve_insertion_order = false; set disabled_optimizers = 'join_order'")
    with open_working(workspace) as db:
        assert db.execute(settings).fetchall() == before
