import pytest

from tests.support.project import Project


def call(status="ok", name="crm.find"):
    ending = {"ok": {"result": "x"}, "error": {"error": "down"}, "blocked": {"status": "blocked"}}[
        status
    ]
    return {"name": name, "arguments": {}, **ending}


@pytest.fixture(scope="session")
def sparse(built_once):
    """A few runs in which most things were not measured."""

    def make(root):
        project = Project(root)
        live = {"agent_version": "1.10", "tool_versions": {"crm.find": "007"}, "output": "Done."}
        shop = {"cohorts": {"shop": "big"}, "input": "Help"}
        runs = [
            live | {"run_id": "silent", "tool_calls": [call(), call("error"), call("blocked")]},
            live | shop | {"run_id": "failed", "outcomes": {"success": True, "revenue": 90}},
            live | shop | {"run_id": "unknown", "input": "=1+1"},
            live | {"run_id": "judged", "cohorts": {"shop": "small"}, "outcomes": {"revenue": 10}},
        ]
        for prompt, task, success, latency in [
            *[("p9", task, True, 100) for task in ("fell", "slow", "unmeasured", "dropped")],
            ("p10", "fell", False, 50),
            ("p10", "fell", True, 50),
            ("p10", "slow", True, 900),
            ("p10", "unmeasured", None, None),
        ]:
            runs.append(
                {"run_id": f"s{len(runs)}", "task_id": task, "input": "Hi", "output": "Hello"}
                | {"agent_version": prompt, "prompt_version": prompt, "model_name": prompt}
                | {
                    "latency_ms": latency,
                    "outcomes": {} if success is None else {"success": success},
                }
            )
        project.write("inbox/traces/runs.jsonl", runs)
        downs = [
            {"run_id": run, "signal": "thumbs_down"} for run in ("failed", "unknown", "judged")
        ]
        project.write("inbox/feedback/thumbs.jsonl", downs)
        completion = {"criterion": "task_completion", "score": 0}
        project.write(
            "inbox/labels/labels.jsonl",
            [completion | {"run_id": "failed", "reviewer": name} for name in "ab"],
        )
        project.write(
            "inbox/judgments/verdicts.jsonl",
            [
                completion | {"run_id": "judged", "judge_version": "j1"},
                completion | {"run_id": "judged", "judge_version": "j2", "score": 1},
                completion | {"run_id": "unknown", "judge_version": "j1", "score": 1},
            ],
        )
        project.build()

    return built_once("sparse", make)
