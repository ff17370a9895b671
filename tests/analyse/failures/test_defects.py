"""Defects, from a scripted judge through real builds."""

import pytest

from evalhouse.core.config.judge import Judge
from evalhouse.enrich.judges.budget import left_for_defects, left_for_verdicts
from evalhouse.enrich.judges.diagnosis import Diagnosis
from tests.enrich.judges.server import JudgeServer, completion, failure, shown
from tests.support.production import runs_of
from tests.support.project import Project

RUNS = [
    run | {"input": f"Question {run['run_id']}.", "outcomes": {"success": number % 2 == 0}}
    for number, run in enumerate(runs_of(25, size=20))
]
DEFECT = {"kind": "wrong_tool", "evidence_step": 2, "reason": "It wrote to bob@example.com."}


def test_a_sample_of_failed_runs_is_read_once_and_makes_a_model_labelled_group(tmp_path):
    def script(_):
        count = len(server.requests)
        return failure(500) if count == 1 else completion({"defects": [DEFECT] * (count != 2)})

    with JudgeServer(script) as server:
        judge = {"model": "m", "base_url": server.url, "criteria": [], "retries": 0}
        project = Project(tmp_path, judge=judge | {"max_defect_calls": 4, "concurrency": 1})
        project.write("inbox/traces/a.jsonl", RUNS)
        assert "4 calls" in project.build().out
        project.write("inbox/traces/b.jsonl", [RUNS[0] | {"run_id": "another success"}])
        project.build()  # which repeats the failed call
        [mode] = project.records("from failure_modes where is_model_labelled")
        found = project.rows("from run_defects inner join tool_calls using (run_id, span_id)")
        assert project.run("erase", found[0][0], "--yes").code == 0
        project.build("--full-refresh")

    asked = {
        run["run_id"] for run in RUNS for each in server.requests[:5] if run["input"] in shown(each)
    }
    assert len(asked) == 4
    assert asked <= {run["run_id"] for run in RUNS[1::2]}
    assert mode["description"] == "The judge found a call of the wrong tool"
    assert (mode["runs"], mode["sampled_runs"], mode["failed_runs"], len(found)) == (3, 4, 10, 3)
    assert "bob@example.com" not in str(found)
    assert project.rows("from llm_judge_results") == project.rows("from judge_versions") == []
    assert project.rows("from run_defects where run_id = ?", found[0][0]) == []
    assert len(server.requests) == 6  # deriving all again only fills the erased run's place


@pytest.mark.parametrize(
    "reply", ["Fine.", "{}", '{"defects": 1}', '{"defects": [1]}', '{"defects": [{"kind": "x"}]}']
)
def test_a_reply_outside_the_list_gives_no_defect(reply):
    verdicts, error = Diagnosis(Judge(), None).read(reply)
    assert (verdicts, bool(error)) == ([], True)


@pytest.mark.parametrize(("max_calls", "expected"), [(5000, 50), (60, 6), (0, 0)])
def test_verdicts_and_defects_share_one_budget(max_calls, expected):
    judge = Judge(max_calls=max_calls, max_cost_usd=10, max_defect_calls=50)
    verdicts = left_for_verdicts(judge)
    defects = left_for_defects(judge, verdicts.max_calls, verdicts.max_cost_usd)
    assert (defects.max_calls, verdicts.max_calls) == (expected, max_calls - expected)
    assert verdicts.max_cost_usd + defects.max_cost_usd == pytest.approx(10)
