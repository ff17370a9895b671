"""A judge and a review queue in a workspace whose text expires."""

import json
from types import SimpleNamespace

import pytest

from tests.enrich.judges.server import JudgeServer, completion, verdict
from tests.pipeline.removal.test_retention import RETENTION, chat
from tests.support.project import Project

SCORES = "select run_id, score, reason from llm_judge_results order by all"


def for_verdicts(requests):
    return [each for each in requests if "defects" not in json.dumps(each["response_format"])]


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """An old run is judged and expires. Then a new run arrives, and then another judge."""
    with JudgeServer(lambda _: completion(verdict(1))) as server:
        judge = {"model": "m", "base_url": server.url, "criteria": ["task_completion"]}
        config = {"retention": RETENTION, "review": {"budget": 1}}
        project = Project(tmp_path_factory.mktemp("expiry"), judge=judge, **config)
        project.write("inbox/traces/1.jsonl", [chat("old", 40)])
        project.build()
        before_expiry = len(server.requests)

        server.script = lambda _: completion(verdict(0))
        project.write("inbox/traces/2.jsonl", [chat("new", 1, version="v2")])
        project.build("--full-refresh")
        seen = SimpleNamespace(project=project, calls=len(for_verdicts(server.requests)))
        seen.scores = project.rows(SCORES)
        seen.queue = project.rows("select run_id from review_queue where is_open")

        project.configure(judge=judge | {"model": "other"}, **config)
        project.build()
    seen.requests, seen.since_expiry = (
        for_verdicts(server.requests),
        server.requests[before_expiry:],
    )
    return seen


def test_expired_runs_keep_their_verdicts_cost_nothing_more_and_leave_the_queue(nights):
    assert nights.scores == [("new", 0, "So it seems."), ("old", 1, "[expired]")]
    assert nights.calls == 2
    assert nights.queue == [("new",)]


def test_another_judge_never_sees_an_expired_run(nights):
    assert len(nights.requests) == 3
    assert "zq-new" in json.dumps(nights.requests[-1])
    assert "zq-old" not in json.dumps(nights.since_expiry)


def test_an_expired_run_is_not_diffed(nights):
    assert nights.project.value("select count(*) from trace_diffs") == 0
