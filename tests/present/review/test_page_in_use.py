"""The labelling page through a reviewer's slips and interruptions, in a browser."""

import csv
import re

import pytest
from playwright.sync_api import expect

from tests.present.review.test_page import ask, hidden_fields, saved
from tests.support.conversations import conversation
from tests.support.project import Project
from tests.support.review_page import press, serving
from tests.support.traces import run

RUBRIC = {
    name: {"question": f"Is it {name}?"} for name in ("done", "kind", "safe", "true", "brief")
}
YES = "11111"


def _make(root):
    """Four long runs of `v3` that want one review each, with two failed calls and two approvals."""
    project = Project(root, rubric=RUBRIC, review={"second_review_share": 0})
    events = []
    for n in range(60):
        call = {"call_id": f"c{n}", "name": f"tool_{n}"}
        events.append(call | {"type": "tool_requested", "arguments": {"path": "/api/v3/orders"}})
        if n in (1, 2):
            events.append(
                call | {"type": "approval", "decision": "approved" if n == 1 else "denied"}
            )
        if n != 2:
            end = {"error": "timed out"} if n in (30, 50) else {"result": {"by": "bot\nV3"}}
            events.append(call | {"type": "tool_result"} | end)
    runs = [run(f"r{n}", f"t{n}", "v3", input=f"Question {n}", events=events) for n in range(4)]
    project.write("inbox/traces/runs.jsonl", runs)
    project.build()


@pytest.fixture
def long_runs(built_once, tmp_path):
    return built_once("long-runs", _make).copy(tmp_path / "long")


@pytest.fixture
def desk(long_runs, page):
    """The page of the reviewer Ana, on a small laptop."""
    with serving(long_runs.root, "Ana") as address:
        page.set_viewport_size({"width": 1366, "height": 657})
        page.goto(address)
        yield address


def shown_run(page):
    return page.input_value("#labels [name=run]")


def answers(page):
    return "".join(each.input_value() for each in page.locator("#labels :checked[name]").all())


def label_all(project, reviewer, **fields):
    scores = {f"score-{name}": "1" for name in RUBRIC} | fields
    with serving(project.root, reviewer) as address:
        while form := hidden_fields(address):
            assert ask(address, "/save", form | scores)[0] == 303
        return ask(address)[1]


def test_details_go_to_the_criterion_just_scored_and_arrows_change_no_score(long_runs, desk, page):
    page.keyboard.type("10ss]cRude")
    page.keyboard.press("Escape")
    page.keyboard.type("111")
    page.locator("[name=score-done][value='1']").click()
    page.keyboard.press("ArrowDown")
    assert (answers(page), page.evaluate("scrollY") > 0) == ("10111", True)
    press(page, "")
    [detailed] = [row for row in saved(long_runs) if row.keys() & {"severity", "note", "span_id"}]
    assert "span_id" in detailed
    assert [detailed[key] for key in ("criterion", "severity", "note")] == ["kind", "major", "Rude"]


def test_a_long_run_keeps_save_in_sight_and_leads_to_its_failures(desk, page):
    text = page.inner_text("main")
    assert ("/api/v3/orders" in text, "V3" in text, "bot\\n[hidden]" in text) == (True, False, True)
    save = page.get_by_role("button", name="Save")
    expect(save).to_be_in_viewport(ratio=1)
    expect(page.locator(".step:not(.failed)", has_text="tool_1").first).to_contain_text("granted")
    failed = page.locator(".step.failed")
    expect(failed).to_contain_text(["denied", "tool_30", "tool_50"])
    for step in failed.all():
        page.keyboard.press("f")
        expect(step).to_be_in_viewport(ratio=1)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Not saved")).to_be_in_viewport(ratio=1)
    expect(save).to_be_in_viewport(ratio=1)
    page.set_viewport_size({"width": 360, "height": 740})
    save.click()
    expect(page.get_by_text("Not saved")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_undo_brings_back_each_run_with_its_answers_though_others_closed_it(long_runs, desk, page):
    given = {}
    for keys in ("10101", "01010"):
        given[shown_run(page)] = keys
        press(page, keys)
    given[shown_run(page)] = "00"
    press(page, "00", "u")
    press(page, "", "u")
    label_all(long_runs, "Ben")
    page.reload()
    for run_id, keys in given.items():
        assert (shown_run(page), answers(page)) == (run_id, keys)
        press(page, YES[len(keys) :])
    assert "Reviewers differ on 3 runs" in page.inner_text("main")


def test_a_revealed_label_stays_and_the_next_runs_answers_survive(long_runs, desk, page):
    first = hidden_fields(desk) | {f"score-{name}": "0" for name in RUBRIC} | {"replace": "yes"}
    press(page, YES)
    undo, second = hidden_fields(desk, "undo"), shown_run(page)
    press(page, "10s", "r")
    assert "v3" in page.inner_text("main")
    press(page, "")
    assert (shown_run(page), answers(page)) == (second, "10")
    assert page.input_value("[name=severity-kind]") == "minor"
    assert page.get_by_role("button", name="Undo").count() == 0
    with serving(long_runs.root, "Ana") as restarted:
        for path, form in (("/undo", undo), ("/save", first)):
            status, text = ask(restarted, path, form)
            assert (status, "You have revealed" in text) == (400, True)
    assert [(row["score"], row.get("withdrawn")) for row in saved(long_runs)] == [(1, None)] * 5


def test_a_failed_save_keeps_the_answers(long_runs, desk, page):
    in_the_way = long_runs.write("inbox/labels/review", "")
    press(page, "10101")
    assert "Nothing is confirmed as saved" in page.inner_text("main")
    press(page, "")
    assert answers(page) == "10101"
    press(page, "")
    in_the_way.unlink()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#status")).to_contain_text("Saved")
    assert [row["score"] for row in saved(long_runs)] == [1, 0, 1, 0, 1]


def test_a_stale_tab_asks_before_it_replaces_a_label(long_runs, desk, page):
    other_tab = hidden_fields(desk) | {f"score-{name}": "0" for name in RUBRIC}
    for _ in range(2):
        assert ask(desk, "/save", other_tab | {"note-done": "FIRST"})[0] == 303
    press(page, YES)
    expect(page.locator("tr", has_text="done").locator("td")).to_have_text(["done", "0 FIRST", "1"])
    assert len(saved(long_runs)) == 5
    page.get_by_role("button", name="Replace").click()
    expect(page.locator(".progress")).to_contain_text("1 done today")
    assert [row["score"] for row in saved(long_runs)] == [0] * 5 + [1] * 5


def test_an_adjudicator_sees_the_step_and_no_version(long_runs, desk, page):
    page.select_option(
        "[name=step-done]", page.locator("option", has_text="tool_30").first.get_attribute("value")
    )
    page.fill("[name=note-done]", "V3 gave up")
    page.keyboard.press("Escape")
    form = hidden_fields(desk) | {f"score-{name}": "1" for name in RUBRIC}
    press(page, "01111")
    with serving(long_runs.root, "Ben") as address:
        assert ask(address, "/save", form | {"token": hidden_fields(address)["token"]})[0] == 303
    with serving(long_runs.root, "Cy", "--adjudicate") as address:
        page.goto(address)
        expect(page.locator(".disputed").first).to_contain_text("[hidden] gave up")
        page.locator(".disputed a").click()
        expect(page.locator(":target", has_text="tool_30")).to_be_in_viewport()
        number = page.inner_text(":target .number")
    long_runs.run("review", "--adjudicate", "--export", sheet := long_runs.root / "sheet.csv")
    [row] = csv.DictReader(sheet.read_text("utf-8-sig").splitlines(keepends=True))
    assert row["scores_so_far"] == f"Ana: 0 (step {number}) [hidden] gave up\nBen: 1"


def test_a_name_in_another_case_is_no_second_reviewer(project, page):
    project.configure(rubric=RUBRIC, review={"second_review_share": 1})
    project.write("inbox/traces/chat.jsonl", conversation("chat"))
    project.build()
    with serving(project.root, "ana") as address:
        page.goto(address)
        turns = []
        for _ in range(3):
            turns.append(
                page.locator(
                    ".step:is([data-kind=user], [data-kind=answer]) .said"
                ).all_inner_texts()
            )
            press(page, YES)
    asked = ["I want a refund", "It is A1", "Yes"]
    assert max(turns, key=len) == [*asked, "It is refunded."]
    end = re.sub("<.*?>", "", label_all(project, "Ana"))
    assert "3 runs of yours wait for a second reviewer" in end
    assert {row["reviewer"] for row in saved(project)} == {"ana"}
