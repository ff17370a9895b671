"""The explorer's answers, read without a browser."""

import json
import re
import shlex
import shutil
from html import unescape
from urllib.parse import urlencode

import duckdb
import pytest

from tests.support.explorer import MARKUP, ODD_IDS, serving
from tests.support.project import Project

PAGES = ("/", "/compare", "/periods", "/tasks", "/failures", "/runs")


def test_markup_stays_text_on_every_page(awkward_site):
    own = [
        f"/runs?{urlencode({name: MARKUP})}" for name in ("q", "version", "tool", "score", "sort")
    ]
    others = ["/runs/b-9-0", "/compare?candidate=b", f"/tasks?{urlencode({'metric': MARKUP})}"]
    pages = [awkward_site.get(path) for path in (*PAGES, *own, *others)]
    assert {page.status for page in pages} == {200, 400}
    assert not any("video" in page.tags for page in pages)
    assert sum("<video src=x" in page.text for page in pages) >= 10


def test_a_run_with_any_id_has_a_page(awkward_site):
    listed = awkward_site.get(f"/runs?{urlencode({'version': MARKUP})}")
    pages = [awkward_site.get(a) for a, *_ in listed.links if a.startswith("/runs/")]
    assert sorted(page.heading[:100] for page in pages) == sorted(each[:100] for each in ODD_IDS)
    assert all(f'"café": "{MARKUP}"' in page.text and "video" not in page.tags for page in pages)


@pytest.mark.parametrize("format_", ["csv", "json"])
def test_a_download_is_what_the_lists_command_prints(awkward, awkward_site, format_):
    page = awkward_site.get("/runs?" + urlencode({"q": '"1+1 <video" CAFÉ', "version": MARKUP}))
    command = shlex.split(unescape(re.findall(r"<code>(evalhouse runs.*?)</code>", page.html)[0]))
    printed = awkward.run(*command[1:], "--format", format_).out
    assert page.heading == f"{len(ODD_IDS)} runs"
    assert awkward_site.get(page.link(format_.upper())).html == printed
    assert ("'=1+1" in printed) == (format_ == "csv")


def test_granted_and_denied_approvals_differ(awkward_site):
    for word, other in (("granted", "denied"), ("denied", "granted")):
        page = awkward_site.get(awkward_site.get(f"/runs?approval={word}").link("Money back"))
        assert page.heading == word
        assert f"approval {word}" in page.text
        assert f"approval {other}" not in page.text
    talk = awkward_site.get(page.link("talk/1"))
    assert "approval granted" in talk.text
    assert "approval denied" in talk.text


def test_a_long_run_leads_to_its_failure_and_to_a_whole_text(awkward_site):
    first = awkward_site.get("/runs/long")
    later = awkward_site.get(first.link("Step "))
    assert "xxxx" not in first.text
    assert "x the end" in later.text
    assert "x the end" not in awkward_site.get(first.link("Later")).text


def test_steps_that_are_not_published_are_said_to_be_so(awkward_site):
    assert "warehouse.step_days" in awkward_site.get("/runs/ancient").text
    assert "were not looked at" in awkward_site.get("/runs?tool=look").text


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/runs/b-1-9", 404, "Did you mean"),
        ("/conversations/none", 404, "No run has"),
        ("/nowhere", 404, "Not Found"),
        ("/runs/", 200, "Page 1 of"),
        ("/runs?page=0", 400, "whole number"),
        ("/runs?page=999", 200, "ends before this page"),
        ("/runs?verison=a", 400, "Did you mean 'version'"),
        ("/runs?since=yesterday", 400, "Write a day"),
        ("/runs?q=%00", 200, "0 runs"),
        ("/runs/%00", 404, "No run has"),
        ("/runs/b-1-0?beside=none&step=99", 200, "Beside"),
        ("/compare?baseline=a&candidate=a", 400, "two different"),
        ("/compare?candidate=c", 400, "No run has the version"),
        ("/periods?after=soon", 400, "is not a period"),
        ("/tasks?show=some", 400, "Known: all"),
        ("/tasks?page=999", 200, "14 tasks"),
    ],
)
def test_a_wrong_address_is_explained(awkward_site, path, status, words):
    page = awkward_site.get(path)
    assert (page.status, words in page.text) == (status, True), page.text


def test_other_sites_are_refused(awkward, awkward_site):
    assert awkward_site.get("/runs.csv", Host="example.test").status == 403
    assert awkward_site.get("/", **{"Sec-Fetch-Site": "cross-site"}).status == 403
    assert awkward_site.get("/promote", "run=b-1-0&set=incident&token=guess").status == 403
    assert not (awkward.root / "tasks/promoted.jsonl").exists()


def test_builds_and_erasures_show_without_a_restart(tmp_path):
    project = Project(tmp_path / "workspace")
    with serving(project.root) as site:
        assert "has no warehouse yet" in site.get("/").text
        project.build()
        assert [site.get(path).status for path in PAGES] == [200] * len(PAGES)
        assert site.get("/").heading == "No runs yet"
        runs = [
            {"run_id": name, "input": f"About {name}s", "output": "Yes"} for name in ("owl", "elk")
        ]
        project.write("inbox/traces/a.jsonl", runs)
        project.build()
        assert [site.get(path).status for path in PAGES] == [200] * len(PAGES)
        assert site.get("/runs?q=owls").heading == "1 run"
        assert project.run("erase", "owl", "--yes").code == 0
        assert site.get("/runs?q=owls").heading == "0 runs"
        assert site.get("/runs/owl").status == 404


def test_a_changed_config_and_an_older_warehouse_ask_for_a_build(awkward, tmp_path):
    project = awkward.copy(tmp_path / "copy")
    with serving(project.root) as site:
        assert "out of date" not in site.get("/").text
        project.configure(contract={"forbidden_tools": ["look"]})
        assert "This page may be out of date" in site.get("/").text
        older = shutil.copyfile(project.root / "warehouse.duckdb", tmp_path / "older.duckdb")
        with duckdb.connect(older) as db:
            db.execute("alter table eval_records rename has_crashed to had_crashed")
        older.replace(project.root / "warehouse.duckdb")
        assert "An earlier release built this warehouse" in site.get("/runs").text


def test_promoting_writes_one_task_and_leaves_the_warehouse(awkward, tmp_path):
    root = shutil.copytree(awkward.root, tmp_path / "copy")
    before = (root / "warehouse.duckdb").read_bytes()
    with serving(root) as site:
        [token] = re.findall(r'name="token" value="(.*?)"', site.get("/runs/b-4-0").html)
        form = urlencode({"run": "b-4-0", "set": "incident", "token": token})
        assert site.get("/promote", form).heading == "The run is now a task"
        assert "is already the task" in site.get("/promote", form).text
    task = json.loads((root / "tasks/promoted.jsonl").read_text())
    assert (task["promoted_from"], task["sets"]) == ("b-4-0", ["incident"])
    assert (root / "warehouse.duckdb").read_bytes() == before
