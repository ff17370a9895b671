from evalhouse.analyse.diffs.steps import read_trials
from evalhouse.analyse.diffs.suite import suite_of
from evalhouse.core.runs import load_runs
from evalhouse.core.runs.steps import ACTION_KINDS, recorded_steps


def test_a_path_has_the_runs_steps_in_the_order_that_every_view_shows(demo):
    with demo.connect() as db:
        with suite_of(db, [("v1", "v3")]) as suite:
            [trials] = read_trials(db, suite)
        runs = load_runs(db, trials.runs["run_id"].to_pylist(), steps_only=True)
    on_paths = [
        (step["kind"], step["span_id"], step["status"])
        for step in trials.steps.to_pylist()
        if step["kind"] not in ("user", "retries", "end")
    ]
    assert on_paths == [
        (step.kind, step.span_id, step.status)
        for run in runs.values()
        for step in recorded_steps(run)
        if step.kind in ("tool", *ACTION_KINDS) or (step.kind, step.status) == ("model", "error")
    ]
    assert {kind for kind, *_ in on_paths} >= {"tool", "retrieval", "approval"}
