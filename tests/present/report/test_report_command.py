import base64
import subprocess
import sys
from xml.etree import ElementTree

import dagster as dg
import pytest

from evalhouse.analyse.gates.tables import row_columns
from evalhouse.core.workspace import Workspace
from evalhouse.present.pages.steps import STEPS_AFTER, STEPS_BEFORE
from evalhouse.present.report.contents import contents_of
from tests.support.traces import run


def contents(project, *versions):
    return contents_of(Workspace.open(project.root), *versions)


def page_of(project):
    return " ".join((project.root / "reports" / "scorecard.html").read_text().split())


def test_the_command_writes_what_the_build_wrote_without_dagster_or_dbt(lone, tmp_path):
    path = tmp_path / "new" / "card.html"
    command = ["-X", "importtime", "-m", "evalhouse", "report", "-w", lone.root, "-o", path]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"dagster", "dbt", "jinja2"} == {"jinja2"}
    assert path.read_bytes() == (lone.root / "reports" / "scorecard.html").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["v9"], "No run has the version 'v9'"),
        (["v1", "v1"], "two different versions"),
        (["v1", "v1", "v1"], "Name a candidate"),
        (["--output", "warehouse.duckdb"], "ends in .html"),
    ],
)
def test_a_mistake_says_what_to_do(lone, arguments, words):
    result = lone.run("report", *arguments)
    assert (result.code, words in result.err) == (2, True)


def test_a_lone_version_is_not_recommended_and_shows_its_levels(lone):
    found = contents(lone)
    assert found.ruling.headline == "No check stops v1, but none is on task success"
    assert 'class="verdict unchecked"' in page_of(lone)
    assert (found.is_comparison, found.key_figures[0].value_text) == (False, "75%")
    assert "No person has labelled" in page_of(lone)


def test_a_pair_that_no_build_compared_gets_the_gates_verdict_and_no_record(demo, tmp_path):
    project = demo.copy(tmp_path / "demo")
    ruling = contents(project, "v2", "v1").ruling
    assert ruling.decision is None
    rows = project.run("gate", "v2", "v1", "--format", "json").json
    for column in ("gate", "verdict", "reason"):
        assert [row_columns(row)[column] for row in ruling.rows] == [row[column] for row in rows]
    assert ruling.verdict == rows[0]["release_verdict"]
    assert list(map(str, ruling.confounders)) == rows[0]["confounders"]
    # The decision is found by its evidence_id, so both sides must have worked out the same one.
    assert contents(project, "v2", "v1").ruling.decision.decision_id == rows[0]["decision_id"]


def test_a_run_that_a_gate_exempts_is_not_shown_as_blocking(unruly):
    [blocker] = contents(unruly).blockers
    assert [each.task_id for each in blocker.runs] == ["t10", "t11", "t12", "t13"]


def test_a_gate_on_two_cohorts_does_not_speak_for_one_of_them(unruly):
    found = contents(unruly)
    [gated] = found.gated.values()
    assert (gated.place, gated.size) == ("for parity=0, tier=live", 15)
    [even] = [
        row for row in found.cohort_maps[0].rows if (row.cohort, row.value) == ("parity", "0")
    ]
    assert (even.cells[0].size, even.cells[0].value) == (20, -0.5)


def test_what_does_not_fit_is_counted(unruly):
    found = contents(unruly)
    runs = found.runs[found.blockers.shown[0].runs[0].pointer]
    assert len(runs.lines) == STEPS_BEFORE + 1 + STEPS_AFTER
    assert runs.lines[STEPS_BEFORE].candidate.step.name == "wipe"
    assert runs.earlier + len(runs.lines) + runs.later == 1001 + 1  # the calls, and the answer
    page = page_of(unruly)
    for words in ("493 earlier steps not shown", "24 of 44 cohorts", "3 more versions"):
        assert words in page
    assert len(page) < 300_000


def test_dagster_shows_the_verdict_and_plot_and_no_text_of_a_run(unruly):
    keys = [dg.AssetKey(name) for name in ("report", "release_scorecard", "paired_deltas")]
    with dg.DagsterInstance.from_config(str(unruly.root / ".evalhouse" / "dagster")) as instance:
        events = instance.get_latest_materialization_events(keys)
    report, scorecard, deltas = pages = [
        {title: each.value for title, each in events[key].asset_materialization.metadata.items()}
        for key in keys
    ]
    assert report["verdict"].startswith("BLOCK: Do not release c")
    assert (scorecard["verdict"], scorecard["gates"]) == (report["verdict"], report["gates"])
    assert all("-50 pts" in page["metrics"] for page in (report, deltas))
    for page in pages:
        picture = base64.b64decode(page["plot"].partition("base64,")[2].removesuffix(")"))
        assert "Success rate" in "".join(ElementTree.fromstring(picture).itertext())
        assert [word for word in ("private words", "wipe") if word in f"{page}{picture}"] == []


def test_a_report_follows_the_warehouse_through_its_life(project, monkeypatch):
    project.configure(release={"gates": [{"metric": "outcome.success", "margin": 0.01}]})
    project.build()
    assert "No runs yet" in page_of(project)

    runs = [run(f"{v}{t}", t, v, outcomes={"success": True}) for v in ("v1/a", "v2") for t in "ab"]
    project.write("inbox/traces/runs.jsonl", runs)
    assert "may be out of date" in project.run("report").err
    assert "Not loaded yet: inbox/traces/runs.jsonl" in page_of(project)

    project.build()
    assert "v2 needs a person&#39;s decision" in page_of(project)
    decision = project.value("select decision_id from release_decisions")
    project.run("resolve", decision, "pass", "--by", "on-call", "--reason", "Read every run.")
    assert "PASS: v2 can be released" in project.run("report", "v1/a", "v2").out
    [named] = (project.root / "reports").glob("scorecard-v1_a-v2-*.html")
    assert "Read every run." in named.read_text()

    own = project.write("reports/notes.html", "<p>Mine</p>")
    project.write("inbox/traces/more.jsonl", [run("new", "a", "v3")])
    monkeypatch.setattr("evalhouse.pipeline.steps.render_page", lambda contents: 1 / 0)
    assert "could not be drawn" in project.build().err
    assert project.value("select count(*) from eval_records") == 5
    assert list((project.root / "reports").iterdir()) == [own]
