"""A healthy first night, and a second on which everything goes wrong."""

from types import SimpleNamespace

import dagster as dg
import duckdb
import pytest

from evalhouse.analyse.health import checks
from evalhouse.core.workspace import Workspace
from tests.support.project import Project
from tests.support.traces import model_span, otlp, run

NAMES = {check.__name__ for check in checks.CHECKS}


def failed_checks(project):
    keys = [dg.AssetCheckKey(dg.AssetKey("input_loads"), name) for name in NAMES]
    with dg.DagsterInstance.from_config(str(project.root / ".evalhouse" / "dagster")) as instance:
        found = [instance.get_latest_asset_check_evaluation_record(key).evaluation for key in keys]
    return {each.check_name: each.severity for each in found if not each.passed}


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("health"))
    project.write("inbox/traces/1.jsonl", [{"odd": 1}, *(run(f"a{n}") for n in range(30))])
    project.write("inbox/outcomes/1.jsonl", [{"run_id": "a1", "name": "success", "value": 1}])
    seen = SimpleNamespace(
        first=project.build(dagster=True).out, first_failed=failed_checks(project)
    )

    project.configure(sources=[{"path": "exports"}], health={"stale_after_hours": 1e-9})
    rootless = [otlp(model_span(f"b{n}", "m")) for n in range(4)]
    project.append("inbox/traces/1.jsonl", [run("b"), *rootless, *[{"odd": 1}] * 5])
    project.write("inbox/outcomes/2.txt", "Dear diary\n")
    for kind, fields in {
        "labels": {"criterion": "c", "score": 1, "reviewer": "qa"},
        "judgments": {"criterion": "c", "score": 1, "judge_version": "j"},
        "feedback": {"signal": "thumbs_down"},
        "outcomes": {"name": "success", "value": 1},
    }.items():
        project.write(f"inbox/{kind}/2.jsonl", [{"run_id": i, **fields} for i in ("a2", "lost")])
    seen.second, seen.second_failed = project.build(dagster=True).out, failed_checks(project)
    seen.again = project.build(dagster=True).out
    return seen


def test_a_healthy_first_build_and_the_demo_are_quiet(nights, demo):
    assert ("Warning" in nights.first, nights.first_failed) == (False, {})
    assert failed_checks(demo) == {}


def test_each_check_warns_in_dagster_and_fails_no_build(nights):
    assert nights.second_failed == dict.fromkeys(NAMES, dg.AssetCheckSeverity.WARN)


@pytest.mark.parametrize(
    "words",
    [
        "The source 'exports' has no files",
        "Stale input: no new traces",
        "jump in rejected traces: 5 of 10 in the latest load, against 3% before",
        "jump in files of outcomes that were rejected whole: 1 of 2",
        "jump in incomplete or malformed traces: 4 of 5",
        *(f"No run matches 1 {noun}" for noun in ("label", "judgment", "feedback", "outcome")),
    ],
)
def test_the_summary_warns_even_when_nothing_is_new(nights, words):
    assert words in nights.second
    assert nights.again.startswith("Nothing new")
    assert words in nights.again


@pytest.mark.parametrize(
    ("kind", "days_ago", "run_days_ago", "is_stale"),
    [
        ("traces", [1], 90, False),
        ("traces", [3], None, True),
        ("traces", [2, 1], 1, False),
        ("traces", [2, 1], 9, True),
        ("labels", [30], None, False),
        ("labels", [22, 15, 8], None, False),
        ("feedback", [5, 4, 3], None, True),
    ],
)
def test_input_is_stale_by_its_own_rhythm(project, kind, days_ago, run_days_ago, is_stale):
    db = duckdb.connect()
    db.execute(
        "create table input_loads as select ? as kind, 1 as record_count, "
        "now() - to_days(unnest(?::integer[])) as loaded_at",
        [kind, days_ago],
    )
    db.execute(
        "create table agent_runs as select 'production' as origin, "
        "now() - to_days(?::integer) as started_at",
        [run_days_ago],
    )
    assert any(checks.input_is_fresh(db, Workspace.open(project.root))) == is_stale
