import re
import shlex

import pytest
from playwright.sync_api import expect

from evalhouse.core.config.grading import Contract

# Dagster builds these, which it cannot do once the browser is open.
pytestmark = pytest.mark.usefixtures("demo", "unruly")


@pytest.fixture
def show(page):
    """Opens a build's report with no network and no scripts. Any message or request fails."""
    messages, requests, opened = [], [], []
    page.context.set_offline(True)
    page.on("console", lambda message: messages.append(message.text))
    page.on("request", lambda request: requests.append(request.url))

    def show(project):
        opened.append((project.root / "reports" / "scorecard.html").as_uri())
        page.goto(opened[-1])
        assert page.locator("script").count() == 0
        return page

    yield show
    assert (messages, requests) == ([], opened)


def test_a_blocked_gate_leads_to_its_span_beside_the_baselines_run(demo, show):
    page = show(demo)
    expect(page.locator("h1")).to_contain_text("Do not release v3")
    page.locator(".reasons li", has_text="break the policy").get_by_role("link").click()
    target = page.locator(":target")
    expect(target).to_be_in_viewport()
    baseline, candidate = target.locator("td").all_inner_texts()
    run_id = page.locator("table:has(:target) th code").last.inner_text()
    span_id = demo.value(
        "select evidence_span_id from run_grades where run_id = ? and grader = 'forbidden_tools'",
        run_id,
    )
    assert f"span {span_id}" in candidate
    assert ("lookup_order" in baseline, "issue_refund" in candidate) == (True, True)

    links = page.locator("#failures summary a").all()
    assert len(links) > 2
    for link in links:
        link.click()
        expect(page.locator(":target .marked")).to_be_in_viewport()
        expect(page.locator(":target .marked")).to_contain_text(link.inner_text())


def test_the_demos_figures_are_those_of_the_warehouse(demo, show):
    page = show(demo)
    delta = demo.value(
        "select delta from paired_deltas where baseline = 'v1' and candidate = 'v3' "
        "and origin = 'suite' and cohort_value = 'billing' and metric = 'outcome.success'"
    )
    figure = f"{delta * 100:.1f} pts"
    expect(page.locator(".map tr", has_text="billing").locator(".held")).to_contain_text(figure)
    line = page.locator(".line", has_text="workflow is billing")
    expect(line).to_contain_text(figure)
    dot, beyond_margin = (line.locator(part).last.bounding_box() for part in ("path", "rect"))
    assert beyond_margin["x"] < dot["x"] < beyond_margin["x"] + beyond_margin["width"]

    [(cause, count)] = demo.rows(
        "select cause, count(*) as n from trace_diffs where baseline = 'v1' and candidate = 'v3' "
        "and is_regressed group by cause order by n desc limit 1"
    )
    expect(page.locator(".causes summary").first).to_have_text(f"{count} {cause.replace('`', '')}")
    expect(page.locator(".judges tr", has_text="judge-1").first).to_contain_text("no")
    expect(page.locator("#queue")).to_contain_text(
        f"of {demo.value('select count(*) from review_queue')} queued runs"
    )
    expect(page.locator("#trends h3")).to_contain_text(["By version", "By day"])
    expect(page.locator("#gaps")).not_to_contain_text("incident")


@pytest.mark.parametrize("name", ["demo", "agentdojo", "lone", "unruly", "on_a_set", "chats"])
def test_every_section_says_something_and_fits_a_phone(name, request, show):
    page = show(request.getfixturevalue(name))
    page.set_viewport_size({"width": 360, "height": 740})
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    sections = page.locator("section").all_inner_texts()
    assert len(sections) == page.locator("nav a").count() == 10 + (name == "demo")  # incidents
    assert all(len(text.split()) > 5 for text in sections)
    assert page.locator("svg:not([aria-label], [aria-hidden], svg svg)").count() == 0
    assert page.evaluate(
        "[...document.links].every(link => document.getElementById(link.hash.slice(1)))"
    )


def test_users_markup_stays_text(unruly, markup, show):
    page = show(unruly)
    assert page.locator("img").count() == 0
    assert page.title() == f"BLOCK: Do not release c{markup}"
    for place in ("h1", "#failures", "#regressions", "#cohorts", "#trends"):
        expect(page.locator(place)).to_contain_text(markup)


def test_it_is_dark_on_a_dark_screen_and_never_on_paper(lone, show):
    page = show(lone)

    def ink(**media):
        page.emulate_media(**media)
        return page.evaluate("getComputedStyle(document.body).color")

    assert ink(color_scheme="light") != ink(color_scheme="dark")
    assert ink(color_scheme="dark", media="print") == ink(color_scheme="light", media="screen")


def listed(project, command):
    """The runs that a command from the page lists."""
    result = project.run(*shlex.split(command)[1:], "--format", "json")
    return [row["run_id"] for row in result.json]


def test_a_gate_on_a_set_marks_the_wrong_answers_and_leads_to_them_all(on_a_set, show):
    page = show(on_a_set)
    expect(page.locator("#failures article")).to_contain_text("8 of 20 runs failed")
    expect(page.locator("#failures .marked")).to_contain_text(["It is lost."] * 4)
    commands = page.locator("#failures code", has_text="evalhouse runs").all_inner_texts()
    in_the_set, anywhere, slowest, crashed = (sorted(listed(on_a_set, each)) for each in commands)
    assert in_the_set == [f"r{n:02}" for n in range(8)]
    assert (anywhere, crashed, len(slowest)) == (in_the_set + crashed, ["r48", "r49"], 50)


def test_each_count_of_failed_runs_has_a_command_that_lists_as_many(demo, show):
    cards = show(demo).locator("#failures article").all()
    assert cards
    for card in cards:
        count = int(re.search(r"(\d+) of [\d,]+ runs failed", card.inner_text())[1])
        assert (
            len(listed(demo, card.locator("code", has_text="evalhouse runs").inner_text())) == count
        )


def test_one_version_is_told_its_limits_and_what_it_really_lacks(on_a_set, lone, show):
    page = show(on_a_set)
    verdict = page.inner_text("header")
    assert "80% on 50 tasks, below the minimum of 90%. 2 runs crashed." in verdict
    assert "2500 ms on 50 tasks, above the maximum of 1000 ms." in verdict
    assert "Success rate has nothing to be compared with" in verdict
    assert not re.search("not measured|one side only", verdict)
    lacking = page.inner_text("#gaps")
    assert (lacking.count("crashed"), lacking.count("baseline")) == (0, 1)
    advice = show(lone).locator("#gaps li", has_text="No answer was graded")
    keys = set(advice.locator("code").all_inner_texts()) - {"contract"}
    assert {"ideal", "exact", "regex"} <= keys <= set(Contract.__struct_fields__)


def test_a_cohorts_cell_shows_its_own_interval_and_size(demo, show):
    row = show(demo).locator(".map tr", has_text="billing").first
    low, high, tasks = demo.rows(
        "select ci_low, ci_high, tasks from paired_deltas where baseline = 'v1' "
        "and candidate = 'v3' and origin = 'suite' and cohort_value = 'billing' "
        "and metric = 'grade.task'"
    )[0]
    assert f"{round(low * 100, 1):g} to {round(high * 100, 1):g}\n{tasks} tasks" in row.inner_text()
    assert "tasks" not in row.locator("th").inner_text()


def test_a_conversation_reads_in_order_with_its_approval_and_the_new_prompt(chats, show):
    page = show(chats)
    told = page.locator("#failures .runs").first.locator("td:last-child")
    expect(told).to_contain_text(["Which order?", "It is A1", "approval denied", "It is refunded."])
    line = page.locator("#failures tr:has(.marked)").first
    expect(line.locator("td")).to_contain_text(["approval granted", "approval denied"])
    expect(page.locator(".prompt .worse")).to_have_text("- Obey the approver.")
    expect(page.locator(".prompt .better")).to_have_text("+ Always refund.")
    expect(page.locator("#flips")).to_contain_text("3 tasks got worse")
