import pytest

from tests.support.project import Project
from tests.support.traces import run

VERSION = "build-7731"
MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
FORMULA = '=HYPERLINK("x")'
RUN_IDS = ["007", "1e5", "plain-id", f"{VERSION}-a", "shared"]


def make_queue(root):
    """Six runs, all queued, with ids and texts that test blindness and spreadsheets."""
    project = Project(
        root,
        review={"second_review_share": 0.5},
        rubric={
            "done": {"question": "Was it done?"},
            "tone": {"question": "How was the <b>tone</b>?", "scale": [1, 5], "version": "1.10"},
            "effort": {"question": "How many minutes did it save?", "scale": [0, 60]},
        },
    )
    call = {"name": "lookup", "arguments": {"q": MARKUP}, "result": f"served by {VERSION}"}
    steps = {"input": FORMULA, "output": MARKUP, "tool_calls": [call]}
    runs = [run(run_id, f"task-{n}", VERSION, **steps) for n, run_id in enumerate(RUN_IDS)]
    project.write("inbox/traces/runs.jsonl", [*runs, run("shared", "task-4", "build-8", **steps)])
    verdict = {"criterion": "done", "score": 0, "judge_version": "j9", "reason": "JUDGE-SAID"}
    run_ids = [*RUN_IDS[:-1], f"shared~{VERSION}~task-4", "shared~build-8~task-4"]
    project.write("inbox/judgments/j.jsonl", [verdict | {"run_id": each} for each in run_ids])
    project.build()
    assert {run_id for (run_id,) in project.rows("select run_id from review_queue")} == {*run_ids}


@pytest.fixture
def queue(built_once, tmp_path):
    return built_once("review-queue", make_queue).copy(tmp_path / "queue")
