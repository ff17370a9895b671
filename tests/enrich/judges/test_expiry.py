"""A judge and a review queue in a workspace whose text expires."""

from datetime import UTC, datetime

from tests.enrich.judges.server import JudgeServer, completion, verdict
from tests.support.project import Project
from tests.support.traces import run

OLD, NOW = "2020-01-01T00:00:00Z", datetime.now(UTC).isoformat()


def test_expired_runs_keep_their_verdicts_cost_nothing_more_and_leave_the_queue(tmp_path):
    with JudgeServer(lambda _: completion(verdict(1))) as server:
        judge = {"model": "m", "base_url": server.url, "criteria": ["task_completion"]}
        config = {"judge": judge, "retention": {"messages": "30d"}, "review": {"budget": 1}}
        project = Project(tmp_path, **config)
        project.write("inbox/traces/1.jsonl", [run("old", output="One", started_at=OLD)])
        project.build()
        server.script = lambda _: completion(verdict(0))
        project.write("inbox/traces/2.jsonl", [run("new", "t2", output="Two", started_at=NOW)])
        project.build("--full-refresh")
    assert len(server.requests) == 2
    scores = project.rows("select run_id, score from llm_judge_results order by all")
    assert scores == [("new", 0), ("old", 1)]
    assert project.rows("select run_id from review_queue where is_open") == [("new",)]
