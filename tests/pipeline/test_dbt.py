import shutil

import pytest
import zstandard

from evalhouse.core.bundled import bundled
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline import dbt
from tests.support.traces import run


@pytest.fixture
def load_in_installation(project, monkeypatch):
    """Loads the project as a new process would whose installation keeps it in the given folder."""

    def load(folder):
        monkeypatch.setattr(dbt, "_INSTALLATION_CACHE", folder)
        monkeypatch.setattr(dbt, "_parsed", {})
        return dbt.load_manifest(Workspace.open(project.root))

    return load


def test_a_damaged_parse_is_replaced_and_then_serves_any_workspace(
    project, load_in_installation, tmp_path
):
    load_in_installation(dbt._INSTALLATION_CACHE)
    [whole] = dbt._INSTALLATION_CACHE.glob("parsed-*")
    (folder := tmp_path / "cache").mkdir()
    (folder / whole.name).write_bytes(whole.read_bytes()[:-9] + b"\0" * 9)
    (folder / "parsed-of-an-older-release").touch()

    manifest = load_in_installation(folder)

    assert "model.evalhouse.eval_records" in manifest["nodes"]
    assert load_in_installation(folder) == manifest  # which holds the time of its parse
    [kept] = folder.glob("parsed-*")
    assert str(project.root).encode() not in zstandard.decompress(kept.read_bytes())
    assert not (project.root / ".evalhouse").exists()


def test_an_installation_that_cannot_be_written_uses_the_workspace(project, load_in_installation):
    manifest = load_in_installation(dbt._INSTALLATION_CACHE)
    [whole] = dbt._INSTALLATION_CACHE.glob("parsed-*")
    (folder := project.root / ".evalhouse" / "dbt").mkdir(parents=True)
    shutil.copy(whole, folder)

    assert load_in_installation(project.write("a file", "") / "cache") == manifest


def test_new_models_with_no_config_are_published_by_every_build(project, monkeypatch, tmp_path):
    changed = shutil.copytree(bundled("dbt"), tmp_path / "dbt")
    models = {
        "records/intermediate/int_ids.sql": "select run_id from {{ ref('agent_runs') }}",
        "records/run_count.sql": "select count(*) as runs from {{ ref('int_ids') }}",
        "finance/build_size.sql": "-- with a comment first\n"
        "select count(*) as files from {{ ref('stg_files') }}, "
        "(select count(*) from {{ source('python', 'release_scorecard') }})",
    }
    for name, sql in models.items():
        (path := changed / "models" / name).parent.mkdir(exist_ok=True)
        path.write_text(sql)
    monkeypatch.setattr(dbt, "bundled", lambda name: changed)
    monkeypatch.setattr(dbt, "_INSTALLATION_CACHE", tmp_path / "cache")
    monkeypatch.setattr(dbt, "_parsed", {})

    for night in (1, 2):
        project.write(f"inbox/traces/{night}.jsonl", [run(f"run-{night}")])
        project.build(dagster=night == 2)
        assert project.rows("select runs, files from run_count, build_size") == [(night, night)]
