import dagster as dg

from tests.support.traces import run


def slices(project, table):
    with dg.DagsterInstance.from_config(str(project.root / ".evalhouse" / "dagster")) as instance:
        event = instance.get_latest_materialization_event(dg.AssetKey(table))
    metadata = event.asset_materialization.metadata
    return metadata["slices_computed"].value, metadata["slices_kept"].value


def served(version, day, number):
    started_at = f"2026-03-0{day}T12:00:00Z"
    outcomes = {"success": number > 0}
    return run(f"{version}-{day}-{number}", None, version, started_at=started_at, outcomes=outcomes)


def labels(run_id, *scores):
    return [
        {"run_id": run_id, "criterion": "task_completion", "score": score, "reviewer": reviewer}
        for reviewer, score in zip("ab", scores, strict=True)
    ]


def test_a_night_keeps_closed_days_and_equals_a_full_refresh(project):
    days = {"v1": [1], "v2": [1], "v3": [2, 3, 4]}
    runs = [served(v, day, number) for v in days for day in days[v] for number in range(3)]
    project.write("inbox/traces/1.jsonl", runs)
    project.write("inbox/labels/1.jsonl", labels("v3-2-0", 1, 0))
    project.build(dagster=True)
    assert slices(project, "eval_aggregates") == (8, 0)
    assert slices(project, "paired_deltas") == (3, 0)

    project.write("inbox/traces/2.jsonl", [served("v3", 5, number) for number in range(3)])
    project.write("inbox/labels/2.jsonl", labels("v3-3-1", 0, 1))
    project.build(dagster=True)
    # The new day, the day of the late labels, and v3 as a whole; and the two pairs with v3.
    assert slices(project, "eval_aggregates") == (3, 6)
    assert slices(project, "paired_deltas") == (2, 1)
    assert project.value("select count(*) from label_disagreements") == 2
    assert project.value("select count(*) from review_population where round = 2") == 3

    night = project.snapshot()
    project.build("--full-refresh")
    assert project.snapshot() == night
