from evalhouse.core.storage.connections import open_working
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.dbt import build_models


def test_dbt_tests_find_the_faults_of_the_batch_and_look_no_further(demo, tmp_path):
    workspace = Workspace.open(demo.copy(tmp_path / "copy").root)
    first, last = demo.rows("select min(run_id), max(run_id) from conversation_messages")[0]
    with open_working(workspace) as db:
        for batch in ("int_rebuilt_runs", "changed_runs"):
            db.execute(f"create or replace table scratch.{batch} as select ? as run_id", [first])
        db.execute("insert into eval_records from eval_records where run_id in ?", [[first, last]])
        db.execute(
            "update warehouse.main.conversation_messages set role = run_id where run_id in ?",
            [[first, last]],
        )
    for test in ("eval_records_has_its_grain", "role_is_known"):
        [result] = build_models(workspace, [test], on_finish=lambda: None)
        assert (result.status, result.failures) == ("fail", 1)
