from urllib.parse import urlencode

import pytest

from tests.support.explorer import MARKUP, serving
from tests.support.firefox import firefox_in
from tests.support.review_page import press

PATHS = [
    *("/", "/compare?candidate=b", "/periods", "/tasks", "/failures", "/runs", "/runs/b-9-0"),
    *("/conversations/talk%2F1", f"/runs/{'x' * 600}", f"/runs?{urlencode({'version': MARKUP})}"),
]


def test_from_the_verdict_to_the_step_by_keyboard(demo_site, page):
    page.goto(demo_site.address)
    page.get_by_text("See the failing runs").first.focus()
    press(page, "")
    assert page.inner_text("h1").startswith("56 runs")
    press(page, "jjk")
    page.keyboard.type("ff")
    assert "issue_refund" in page.inner_text(":focus")
    assert (
        page.locator("details:has(> :focus) .remarks").get_by_text("forbidden_tools").is_visible()
    )
    assert "issue_refund" in page.inner_text("#difference .marked")
    press(page, "/headphones")
    assert page.url.endswith("/runs?q=headphones")
    assert page.locator("mark").first.inner_text().lower() == "headphones"


def test_a_wrong_answers_step_shows_the_answer(demo_site, page):
    page.goto(f"{demo_site.address}/runs/v3-billing-075-t1")
    page.locator(".went-wrong li", has_text="ideal").get_by_role("link").click()
    assert page.inner_text(":target pre >> nth=-1") == "I have refunded order A93403 in full."


def test_promoting_by_the_button(awkward, tmp_path, page):
    project = awkward.copy(tmp_path / "copy")
    with serving(project.root) as site:
        page.goto(f"{site.address}/runs/b-4-0")
        page.get_by_role("button", name="Promote").click()
        assert page.inner_text("h1") == "The run is now a task"
    assert '"b-4-0"' in (project.root / "tasks/promoted.jsonl").read_text()


def test_the_form_keeps_other_filters_and_gives_a_short_address(demo_site, page):
    page.goto(f"{demo_site.address}/runs?cohort=set%3Dgolden&cohort=workflow%3Dbilling&sort=cost")
    page.select_option("[name=version]", "v3")
    page.get_by_role("button", name="Apply").click()
    assert page.url.endswith("?version=v3&cohort=set%3Dgolden&cohort=workflow%3Dbilling&sort=cost")
    page.locator(".chip", has_text="golden").click()
    assert page.inner_text("h1") == "225 runs of 75 tasks"


def test_a_steps_address_opens_it_and_a_command_is_copied(awkward_site, page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{awkward_site.address}/runs/long#step-7")
    assert page.locator("#step-7 pre").first.is_visible()
    assert not page.locator("#step-8 pre").first.is_visible()
    page.locator(".command", has_text="evalhouse show").get_by_role("button").click()
    assert page.evaluate("navigator.clipboard.readText()") == "evalhouse show long"


def test_firefox_opens_the_step_that_an_address_names(awkward_site, tmp_path):
    is_shown = "document.querySelector('#step-{} pre').checkVisibility()".format
    with firefox_in(tmp_path) as firefox:
        firefox.goto(f"{awkward_site.address}/runs/long#step-7")
        assert [firefox.evaluate(is_shown(step)) for step in (7, 8)] == [True, False]


def test_odd_ids_survive_the_browser(awkward_site, page):
    page.goto(f"{awkward_site.address}/runs?{urlencode({'version': MARKUP})}")
    page.locator("tr", has=page.get_by_text("..", exact=True)).get_by_role("link").click()
    assert page.inner_text("h1") == ".."


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path[:20])
def test_a_page_fits_a_phone_in_the_dark_and_asks_no_other_host(awkward_site, page, path):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    assert page.goto(awkward_site.address + path).status == 200
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 22, 27)"
    assert all(url.startswith(awkward_site.address) for url in asked)
