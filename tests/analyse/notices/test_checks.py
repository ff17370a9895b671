"""A healthy first night, and a second on which everything goes wrong."""

import html
from datetime import datetime, timedelta
from types import SimpleNamespace

import dagster as dg
import duckdb
import pytest

from evalhouse.analyse.notices import checks, enrichment, inputs
from evalhouse.core.workspace import Workspace
from tests.support.project import Project
from tests.support.traces import model_span, otlp, run

NAMES = {check.__name__ for check in checks.CHECKS}
INPUT_CHECKS = {check.__name__ for check in checks.CHECKS if check.__module__ == inputs.__name__}


def failed_checks(project):
    """What each failed check says in Dagster."""
    keys = [dg.AssetCheckKey(dg.AssetKey("input_loads"), name) for name in NAMES]
    with dg.DagsterInstance.from_config(str(project.root / ".evalhouse" / "dagster")) as instance:
        found = [instance.get_latest_asset_check_evaluation_record(key).evaluation for key in keys]
    assert {each.severity for each in found} == {dg.AssetCheckSeverity.WARN}
    return {each.check_name: each.description for each in found if not each.passed}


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
    project.write("inbox/outcomes/ana@example.com.txt", "Dear diary\n")
    for kind, fields in {
        "labels": {"criterion": "c", "score": 1, "reviewer": "qa"},
        "judgments": {"criterion": "c", "score": 1, "judge_version": "j"},
        "feedback": {"signal": "thumbs_down"},
        "outcomes": {"name": "success", "value": 1},
    }.items():
        project.write(f"inbox/{kind}/2.jsonl", [{"run_id": i, **fields} for i in ("a2", "lost")])
    seen.second, seen.second_failed = project.build(dagster=True).out, failed_checks(project)
    seen.again = project.build(dagster=True).out
    seen.stored = project.rows("select message, examples from notices")
    seen.report = (project.root / "reports/scorecard.html").read_text()
    return seen


def test_a_first_build_warns_of_its_one_rejection_alone_and_the_demo_of_its_outage(nights, demo):
    assert (nights.first.count("Warning"), [*nights.first_failed]) == (1, ["records_are_loaded"])
    assert [*failed_checks(demo)] == ["production_has_no_incident"]


def test_each_check_warns_in_dagster_and_fails_no_build(nights):
    assert nights.second_failed.keys() == INPUT_CHECKS | {"runs_have_versions"}


def test_a_rejected_file_is_named_with_its_reason_and_redacted(nights):
    [named] = [each for _, examples in nights.stored for each in examples if "outcomes/" in each]
    assert named.partition(": ")[2]
    assert named in nights.second
    assert named in nights.second_failed["records_are_loaded"]
    assert named in html.unescape(nights.report)
    assert "ana@example.com" not in str(nights)


@pytest.mark.parametrize(
    "words",
    [
        "The source 'exports' has no files",
        "Stale input: no new traces",
        "No version on 4 runs",
        "jump in rejected traces: 5 of 10 in the latest load, against 3% before",
        "Files of outcomes that were rejected whole: 1 of 2",
        "jump in incomplete or malformed traces: 4 of 5",
        *(f"No run matches 1 {noun}" for noun in ("label", "judgment", "feedback", "outcome")),
    ],
)
def test_all_say_the_same_even_when_nothing_is_new(nights, words):
    assert words in nights.second
    assert nights.again.startswith("Nothing new")
    assert words in nights.again
    assert words in html.unescape(nights.report)
    assert words in "".join(nights.second_failed.values())
    assert words in "".join(message for message, _ in nights.stored)


def test_a_file_lost_in_the_first_load_counts_and_input_goes_stale_with_nothing_new(
    project, monkeypatch
):
    project.write("inbox/traces/good.jsonl", [run("a")])
    project.write("inbox/traces/junk.txt", "Dear diary\n")
    project.build()
    lost = {"records_are_loaded", "rejections_are_usual"}
    assert set(project.rows("select kind from notices")) == set(zip(lost))

    later = SimpleNamespace(now=lambda zone: datetime.now(zone) + timedelta(days=9))
    monkeypatch.setattr(inputs, "datetime", later)
    assert "Stale input" in project.build(dagster=True).out
    assert failed_checks(project).keys() == lost | {"input_is_fresh"}
    assert project.build().out.startswith("Nothing new")


@pytest.mark.parametrize(("expired", "quoted"), [([], 1), (["messages"], 0)])
def test_an_extractors_error_is_not_quoted_once_its_run_has_expired(project, expired, quoted):
    project.configure(feedback={"extractor": {"function": "own:find", "signals": ["legal"]}})
    db = duckdb.connect()
    db.execute("attach ':memory:' as scratch")
    db.execute("create table scratch.extractor_errors as select 'a' as run_id, 'words' as error")
    db.execute(
        "create table agent_runs as select 'a' as run_id, ?::varchar[] as expired_fields", [expired]
    )
    [notice] = enrichment.extractor_works(db, Workspace.open(project.root))
    assert notice.as_text().count("words") == quoted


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
    assert any(inputs.input_is_fresh(db, Workspace.open(project.root))) == is_stale
