"""Judges demo runs through a real server. docs/judges.md says how to start one."""

import os

import pytest
import yaml

URL = os.environ.get("EVALHOUSE_JUDGE_URL")
MODEL = os.environ.get("EVALHOUSE_JUDGE_MODEL", "HuggingFaceTB/SmolLM2-135M-Instruct")
CALLS = int(os.environ.get("EVALHOUSE_JUDGE_CALLS", "20"))


@pytest.mark.skipif(not URL, reason="set EVALHOUSE_JUDGE_URL to a local server")
@pytest.mark.system
def test_a_small_model_judges_demo_runs_and_is_not_trusted(demo, tmp_path):
    project = demo.copy(tmp_path / "workspace")
    config = yaml.safe_load((project.root / "evalhouse.yml").read_text())
    judge = {"model": MODEL, "base_url": URL, "criteria": ["task_completion"], "max_calls": CALLS}
    judge |= {"concurrency": 1, "timeout_seconds": 600, "max_output_tokens": 300}
    project.configure(**config | {"judge": judge | {"max_trace_chars": 3000}})

    [row] = project.run("judge", "--format", "json").json
    print(row)
    print(project.records("from judge_calibration where starts_with(judge_version, ?)", MODEL)[:1])

    assert row["scored"] > 0
    assert row["pending"] == 0
    assert row["labelled"] > 0
    assert "is not calibrated" in row["shortfall"]
