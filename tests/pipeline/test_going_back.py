"""Builds that stop before publishing. The next does only what is left, and equals a full one."""

from types import SimpleNamespace
from unittest import mock

import duckdb
import pytest

from evalhouse.enrich.judges.budget import Budget
from evalhouse.pipeline import steps
from tests.enrich.judges.server import JudgeServer, completion, verdict
from tests.pipeline.removal.test_retention import ago, chat, remarks, words
from tests.support.conversations import conversation
from tests.support.project import Project
from tests.support.search import leaks
from tests.support.traces import run

TURNS = conversation("talk", task_id="t9")


def fail_to_publish(project, *arguments):
    with mock.patch.object(steps, "publish", side_effect=OSError("The disk went away.")):
        assert project.run("build", *arguments).code == 4


def configure(project, server, **more):
    judge = {"model": "m", "base_url": server.url, "criteria": ["task_completion"], "max_calls": 3}
    project.configure(judge=judge, warehouse={"step_days": 20}, **more)


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """The failed build judges runs that have no new input, joins traces, and expires text."""
    project, seen = Project(tmp_path_factory.mktemp("back")), SimpleNamespace()
    with JudgeServer(lambda _: completion(verdict(1))) as server:
        configure(project, server)
        runs = [run(f"r{n}", f"t{n}", output=f"Answer {n}", started_at=ago(1)) for n in range(12)]
        project.write("inbox/traces/1.jsonl", [*runs, chat("old", 400), TURNS[0]])
        remarks(project, "old", "absent")
        project.build()

        configure(project, server, retention={"messages": "300d", "notes": "0d"})
        project.write("inbox/traces/2.jsonl", [run("new", "t1", "v2"), *TURNS[1:]])
        assert project.run("judge", "--dry-run").code == 0
        fail_to_publish(project)
        seen.tables, seen.derived = without_calls(project), project.last_derived()
        seen.calls = len(server.requests)
        seen.scored = project.value(
            "select count(score) from llm_judge_results where judge_version != 'j'"
        )
        seen.leaks = leaks(project, *words("old", ["question", "note"]), "zq-absent")
        seen.in_full = without_calls(project, "--full-refresh")
    return seen


def without_calls(project, *arguments):
    """The tables of a build in which the judge's budget buys nothing."""
    with mock.patch.object(Budget, "reserve", lambda _, calls, __: not calls):
        project.build(*arguments)
    return project.snapshot()


def test_after_a_dry_run_and_a_failure_only_new_input_is_derived(story):
    assert story.derived == "new input"
    assert story.tables == story.in_full


def test_the_verdicts_that_the_failed_build_bought_are_published(story):
    assert story.scored == story.calls == 6


def test_text_that_the_failed_build_expired_is_gone(story):
    assert not story.leaks


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("built"))
    project.write("inbox/traces/1.jsonl", [run("r1")])
    project.build()
    return project


def test_a_published_file_that_was_written_to_is_not_gone_back_to(built, tmp_path):
    project = built.copy(tmp_path / "copy")
    project.write("inbox/traces/2.jsonl", [run("r2")])
    fail_to_publish(project)
    (project.root / "warehouse.duckdb").chmod(0o644)
    with duckdb.connect(project.root / "warehouse.duckdb") as db:
        db.execute("delete from eval_records")
    project.build()
    assert project.rows("select run_id from eval_records order by all") == [("r1",), ("r2",)]


def test_a_full_refresh_that_failed_is_finished_by_the_next_build(built, tmp_path):
    project = built.copy(tmp_path / "copy")
    project.build()
    fail_to_publish(project, "--full-refresh")
    project.build()
    assert project.last_derived() == "everything"
