import json
import subprocess
import sys
from collections import Counter

from evalhouse.core.bundled import bundled
from evalhouse.core.storage.connections import open_working
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.dbt import build_models, load_manifest


def test_dbt_tests_find_the_faults_of_the_batch_and_look_no_further(demo, tmp_path):
    workspace = Workspace.open(demo.copy(tmp_path / "copy").root)
    [(first, last)] = demo.rows(
        "select min(run_id), max(run_id) from run_metrics where metric = 'retry_count'"
    )
    with open_working(workspace) as db:
        db.execute("create or replace table scratch.changed_runs as select ? as run_id", [first])
        db.execute("insert into eval_records from eval_records where run_id in ?", [[first, last]])
        db.execute(
            "insert into run_metrics from run_metrics where run_id in ? and metric = 'retry_count'",
            [[first, last]],
        )
    for test in ("eval_records_has_its_grain", "run_metrics_has_its_grain"):
        [result] = build_models(workspace, [test], on_finish=lambda: None)
        assert (result.status, result.failures) == ("fail", 1)


def test_plain_dbt_passes_every_unit_test_and_every_data_test_on_the_demo(demo, tmp_path):
    """dbt is given no variable: it finds the databases of the workspace that it is started in."""
    project, target = bundled("dbt"), tmp_path / "target"
    folders = {"project-dir": project, "profiles-dir": project}
    folders |= {"target-path": target, "log-path": target}
    done = subprocess.run(
        [sys.executable, "-m", "dbt.cli.main", "test", *(f"--{k}={v}" for k, v in folders.items())],
        cwd=demo.copy(tmp_path / "copy").root,
        env={"HOME": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    results = json.loads((target / "run_results.json").read_bytes())["results"]
    kinds = Counter(result["unique_id"].partition(".")[0] for result in results)
    assert kinds["unit_test"] >= 19
    assert kinds["test"] >= 13


def test_a_build_parses_no_unit_test(project):
    assert load_manifest(Workspace.open(project.root))["unit_tests"] == {}
