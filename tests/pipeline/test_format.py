"""The workspace's format: upgrading an old one, and refusing a newer one."""

import shutil

import duckdb
import pytest
import typer

from evalhouse.cli.main import app
from evalhouse.core.bundled import bundled
from evalhouse.core.errors import BuildError
from evalhouse.core.storage.migrations import migrate
from evalhouse.core.workspace import Workspace
from tests.pipeline.test_load import load
from tests.support.traces import run

FORMAT_1_ROWS = """
insert into files values
    (1, 'inbox/traces/a.jsonl', 'traces', 'x', null, now()),
    (2, 'inbox/labels/a.csv', 'labels', 'x', null, now()),
    (3, 'inbox/judgments/a.csv', 'judgments', 'x', null, now());
insert into spans (
    file_id, record_number, digest, is_whole, position, trace_id, span_id, part, task_id, kind,
    status, input, answer, attributes
) values (1, 0, uuid(), true, 0, 'r1', 's', '', 't1', 'agent', 'ok', 'Hi', 'Hello',
    '{"agent_version": "v1", "task_id": "t1"}');
insert into labels values (2, 0, uuid(), 'r1', 'tone', 1, 'qa', null, null, null, null, false);
insert into judgments values (3, 0, uuid(), 'r1', 'tone', 0, 'j1', null, null, null, null);
"""
READING = {
    *("agreement", "compare", "dbt", "diff", "export", "failures"),
    *("incidents", "open", "runs", "show", "sql"),
}
ARGUMENTS = {
    "erase": ["r1", "--yes"],
    "gate": ["v1", "v2"],
    "promote": ["r1", "--set", "golden"],
    "replay": ["a"],
    "resolve": ["a", "pass", "--by", "b", "--reason", "c"],
    "run": ["--agent", "a:b", "--version", "v9"],
}


@pytest.fixture
def format_1(tmp_path):
    (folder := tmp_path / "migrations").mkdir()
    shutil.copy(bundled("sql/migrations/001_raw_tables.sql"), folder)
    return folder


def test_a_workspace_of_format_1_is_upgraded_with_its_rows(project, format_1):
    workspace = Workspace.open(project.root)
    _ = workspace.key
    with duckdb.connect(workspace.raw_database) as db:
        migrate(db, format_1)
        db.execute(FORMAT_1_ROWS)

    project.build()

    columns = "run_id, agent_version, final_output, human_labels, llm_judge_scores"
    assert project.rows(f"select {columns} from eval_records") == [
        ("r1", "v1", "Hello", '{"tone":1}', '{"tone":0}')
    ]
    assert project.value("select record_count from input_loads where kind = 'traces'") == 1


def test_scores_of_steps_that_format_7_stored_count_once(project):
    def score(source, step, value):
        ids = {"id": f"{source}-{step}", "traceId": "r1", "observationId": step}
        fields = {"name": source.lower(), "source": source, "dataType": "NUMERIC", "value": value}
        return ids | fields | {"timestamp": "2026-12-01T09:00:00Z"}

    steps = (("a", 0), ("b", 1))
    scores = [score(source, *step) for source in ("ANNOTATION", "EVAL", "API") for step in steps]
    project.write("inbox/traces/a.jsonl", [run("r1"), *scores])
    load(project)
    with duckdb.connect(Workspace.open(project.root).raw_database) as db:
        for table in ("labels", "judgments", "outcomes"):
            db.execute(f"update {table} set step_id = null, digest = uuid()")
        db.execute("update files set stamp = 'of an earlier reader'")

    project.build_records()

    assert project.rows("select human_labels, llm_judge_scores from eval_records") == [
        ('{"annotation":0.5}', '{"eval":0.5}')
    ]
    assert project.value("select value from run_metrics where metric = 'outcome.api'") == 0.5


def test_a_failing_migration_undoes_the_whole_upgrade(format_1):
    db = duckdb.connect()
    migrate(db, format_1)
    db.execute(FORMAT_1_ROWS)
    (format_1 / "002_good.sql").write_text("create table added (a integer)")
    (format_1 / "003_bad.sql").write_text("delete from labels; select missing from labels")

    with pytest.raises(BuildError, match="003_bad"):
        migrate(db, format_1)

    assert db.execute("select version from migrations").fetchall() == [(1,)]
    assert db.execute("select run_id from labels").fetchall() == [("r1",)]
    assert ("added",) not in db.execute("show tables").fetchall()


def test_every_command_that_writes_leaves_a_newer_workspace_untouched(demo, tmp_path):
    def files():
        return {path: path.stat().st_mtime_ns for path in newer.root.rglob("*")}

    newer = demo.copy(tmp_path / "newer")
    with duckdb.connect(newer.root / ".evalhouse" / "raw.duckdb") as db:
        db.execute("insert into migrations values (999, now())")
    before = files()

    for name in typer.main.get_command(app).commands.keys() - READING - {"demo", "init"}:
        result = newer.run(name, *ARGUMENTS.get(name, ()))
        assert (name, result.code, "format 999" in result.err) == (name, 2, True)
    assert files() == before
