"""`warehouse.step_days`, beside a workspace that publishes every step."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from evalhouse import Warehouse
from evalhouse.core.storage.connections import STEP_TABLES
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.removal.erasure import plan_erasure
from tests.support.project import Project
from tests.support.search import leaks
from tests.support.traces import run

CONFIG = {"contract": {"max_steps": 9}}
TODAY = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)


def call(name, days, tool="look", **fields):
    started_at = None if days is None else (TODAY - timedelta(days=days)).isoformat()
    calls = [{"name": tool, "arguments": {"n": f"zq-{name}"}, "result": "ok"}]
    return run(name, tool_calls=calls, started_at=started_at, **fields)


def runs_with_steps(project):
    return {name for (name,) in project.rows("select run_id from trace_spans")}


def step_files(project):
    return {path.relative_to(project.root) for path in project.root.rglob("day=*/*.parquet")}


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    folder = tmp_path_factory.mktemp("step_days")
    limited = Project(folder / "limited", **CONFIG, warehouse={"step_days": 2})
    _ = Workspace.open(limited.root).key
    talk = [call(*each, conversation_id="talk") for each in (("ancient", 40), ("recent", 3))]
    runs = [*talk, call("old", 9), call("edited", 8)]
    limited.write("inbox/traces/a.jsonl", [*runs, call("undated", None), call("ahead", -900)])
    limited.build()
    story = SimpleNamespace(limited=limited, shown=[runs_with_steps(limited)])
    story.files = [step_files(limited)]
    story.repeating = [
        plan_erasure(Workspace.open(limited.root), [name], ()).repeating_runs
        for name in ("ancient", "recent", "old")
    ]

    # Each of these needs the steps of a run that is not published with them.
    limited.write("inbox/feedback/f.jsonl", [{"run_id": "old", "signal": "correction"}])
    limited.append("inbox/traces/a.jsonl", [call("edited", 7), call("new", 1, "buy", version="v2")])
    limited.build()
    story.shown.append(runs_with_steps(limited))
    story.files.append(step_files(limited))
    story.second = limited.copy(folder / "second")

    changed = {"contract": {"forbidden_tools": ["look"]}, "retention": {"tool_arguments": "30d"}}
    story.whole = limited.copy(folder / "whole")
    story.planted = leaks(limited, "zq-ancient")
    limited.configure(**changed, warehouse={"step_days": 100})
    story.whole.configure(**changed)
    limited.build()
    story.whole.build()
    return story


def test_only_the_last_days_and_undated_runs_are_published_with_their_steps(story):
    assert story.shown == [{"recent", "undated", "ahead"}, {"new", "undated", "ahead"}]
    assert story.second.value("select steps_from from build_info") == TODAY.date() - timedelta(2)
    assert story.second.value("select count(*) from eval_records") == 7
    for table in STEP_TABLES:
        assert not story.second.rows(f"from {table} where run_id = 'old'")


def test_queries_and_exports_say_whose_steps_they_leave_out(story, tmp_path):
    project, note = story.second, "leaves out the steps of 4 runs"
    assert note in project.run("sql", "tool_failures").err
    assert note in project.run("export", "tool_calls", "-o", tmp_path).err
    with pytest.warns(UserWarning, match=note):
        Warehouse(project.root).sql("select count(*) from trace_spans")
    assert note not in project.run("sql", "tool_failures", "-p", "since=36h").err
    assert note not in project.run("export", "eval_records", "-o", tmp_path).err


def test_a_night_writes_only_the_days_that_it_changed(story):
    before, after = story.files
    days = {path.parent.name for path in before ^ after}
    assert days == {f"day={(TODAY - timedelta(each)).date()}" for each in (1, 7, 8)}


def test_late_feedback_is_still_traced_to_an_old_runs_step(story):
    assert story.second.value("select stage from user_feedback_signals") == "tool"


def test_old_runs_are_regraded_and_come_back_as_if_there_were_no_limit(story):
    assert story.limited.snapshot() == story.whole.snapshot()
    failed = "select count(*) from run_grades where grader = 'forbidden_tools' and verdict = 'fail'"
    assert story.limited.value(failed) == 6


def test_text_expires_in_the_step_files(story):
    assert any(".parquet" in name for name in story.planted["zq-ancient"])
    assert leaks(story.limited, "zq-ancient") == {}
    assert not step_files(story.whole)


def test_an_erasure_names_the_runs_that_may_repeat_unpublished_messages(story):
    assert story.repeating == [["recent"], ["ancient"], []]


def test_show_and_promote_say_why_steps_are_missing(story):
    shown = story.second.run("show", "old")
    assert "grade max_steps" in shown.out
    assert "warehouse.step_days" in shown.err
    assert story.second.run("show", "new").err == ""
    promoted = story.second.run("promote", "old", "--set", "golden")
    assert (promoted.code, "warehouse.step_days" in promoted.err) == (2, True)
