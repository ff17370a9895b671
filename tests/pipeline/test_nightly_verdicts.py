"""Diffs and scorecards over nights: what is redone, and what is said once steps are gone."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import dagster as dg
import pytest

from tests.support.project import Project
from tests.support.traces import run

VERSIONS = ("v1", "v2", "v3", "v4", "v5")
TASKS = [f"t{number}" for number in range(8)]
CONFIG = {
    "warehouse": {"step_days": 10},
    "retention": {"tool_arguments": "30d"},
    "release": {"gates": [{"metric": "human.task_completion", "min": 0.5}]},
}


def lookup(version, task, days=1, name="", **fields):
    """Each version looks at another page."""
    started = datetime.now(UTC) - timedelta(days=days, minutes=-VERSIONS.index(version))
    calls = [{"name": "lookup", "arguments": {"page": version}, "result": "found"}]
    given = {"tool_calls": calls, "outcomes": {"success": True}, "started_at": started.isoformat()}
    return run(f"{version}-{task}{name}", task, version, **given | fields)


def label(run_id):
    return {"run_id": run_id, "reviewer": "synthetic", "criterion": "task_completion", "score": 1}


def work_done(project):
    counts = {"trace_diffs": "tasks_compared", "release_scorecard": "pairs_judged"}
    with dg.DagsterInstance.from_config(str(project.root / ".evalhouse" / "dagster")) as instance:
        events = instance.get_latest_materialization_events(list(map(dg.AssetKey, counts)))
    return [
        events[dg.AssetKey(asset)].asset_materialization.metadata[count].value
        for asset, count in counts.items()
    ]


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("verdicts"), **CONFIG)
    project.write("inbox/traces/first.jsonl", [lookup(v, t) for v in VERSIONS[:4] for t in TASKS])
    failing = {"outcomes": {"success": False}}
    aged = [lookup("v2", "aged", days=19, **failing), lookup("v3", "aged", **failing)]
    project.write("inbox/traces/aged.jsonl", [lookup("v1", "aged", days=20), *aged])
    project.write("inbox/labels/first.jsonl", [label("v2-t0")])
    project.build()
    before = project.snapshot()
    late = [
        lookup("v4", "t1", tool_calls=[]),
        lookup("v4", "t2", origin="production"),
        lookup("v1", "t3", days=40, name="-old"),
        lookup("v5", "t4"),
    ]
    project.write("inbox/traces/late.jsonl", late)
    project.write("inbox/labels/late.jsonl", [label("v4-t5")])
    project.write("inbox/outcomes/late.jsonl", [{"run_id": "v4-t6", "name": "success", "value": 0}])
    project.build(dagster=True)
    return SimpleNamespace(project=project, before=before, work=work_done(project))


def test_a_night_gives_the_tables_of_a_full_refresh(night, tmp_path):
    full = night.project.copy(tmp_path / "full")
    full.build("--full-refresh")
    assert night.project.snapshot() == full.snapshot() != night.before


def test_late_and_replaced_runs_reach_their_tasks(night):
    rows = night.project.rows(
        "select task_id, tasks.is_regressed, cause from compared_tasks as tasks "
        "left join trace_diffs using (baseline, candidate, task_id) "
        "where (baseline, candidate) = ('v3', 'v4') and task_id in ('t1', 't2', 't3', 't6') "
        "order by task_id"
    )
    changed = "`lookup` with another `page`"
    assert rows == [("t1", False, "`lookup` left out"), ("t3", False, None), ("t6", True, changed)]


def test_what_the_batch_does_not_bear_on_is_kept(night):
    tasks_compared, pairs_judged = night.work
    of_v4, expired, of_v5 = 3 * len(["t1", "t5", "t6"]), 6, 4
    assert tasks_compared == of_v4 + expired + of_v5
    assert pairs_judged == night.project.value("select count(*) from stored_scorecards") - 1


def test_stored_diffs_serve_without_published_steps(night):
    assert night.project.rows("from tool_calls where run_id = 'v2-aged'") == []
    [first, *_] = night.project.run("diff", "v1", "v2", "--format", "json").json
    assert (first["cause"], first["task_ids"][0]) == ("`lookup` with another `page`", "aged")
    assert [
        night.project.run("diff", *each).code for each in (("v1", "v2", "t0"), ("v4", "v3"))
    ] == [0, 0]


@pytest.mark.parametrize("arguments", [("v2", "v1"), ("v1", "v3", "aged")])
def test_missing_steps_never_read_as_a_path(night, arguments):
    result = night.project.run("diff", *arguments)
    assert (result.code, result.out, "`warehouse.step_days`" in result.err) == (2, "", True)
    assert ('"v3" in place of "v1"' in result.err) == ("aged" in arguments)


@pytest.mark.parametrize(
    ("pair", "words"),
    [
        (("v1", "v2"), "The candidate&#39;s steps are no longer published"),
        (("v1", "v3"), "The baseline&#39;s steps are no longer published"),
        (("v2", "v1"), "runs are no longer published"),
    ],
)
def test_the_report_says_whose_steps_are_missing(night, tmp_path, pair, words):
    assert night.project.run("report", *pair, "--output", tmp_path / "page.html").code == 0
    page = (tmp_path / "page.html").read_text()
    assert (words in page, "warehouse.step_days" in page) == (True, True)
    assert "no such step" not in page
