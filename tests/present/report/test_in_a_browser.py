import pytest
from playwright.sync_api import expect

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


@pytest.mark.parametrize("name", ["demo", "agentdojo", "lone", "unruly"])
def test_every_section_says_something_and_fits_a_phone(name, request, show):
    page = show(request.getfixturevalue(name))
    page.set_viewport_size({"width": 360, "height": 740})
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    sections = page.locator("section").all_inner_texts()
    assert len(sections) == page.locator("nav a").count() == 10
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
