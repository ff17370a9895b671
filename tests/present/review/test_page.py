import html
import json
import re
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import pytest

from tests.present.review.conftest import FORMULA, MARKUP, VERSION, make_queue
from tests.support.review_page import press, serving

SCORES = {"score-done": "1", "score-tone": "4", "score-effort": "none"}


def saved(project):
    files = sorted((project.root / "inbox/labels").rglob("*.jsonl"))
    return [json.loads(line) for path in files for line in path.read_text().splitlines()]


def queued(project):
    rows = project.rows("select run_id from review_queue where is_open order by queue_position")
    return [run_id for (run_id,) in rows]


def ask(address, path="/", form=None, **headers):
    connection = HTTPConnection(urlsplit(address).netloc)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request("POST" if form else "GET", path, form and urlencode(form), headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def hidden_fields(address, action="save"):
    form = ask(address)[1].partition(f'action="/{action}"')[2].partition("</form>")[0]
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form))


def label_next(address, **scores):
    assert ask(address, "/save", hidden_fields(address) | SCORES | scores)[0] == 303


def test_labels_given_by_keyboard_reach_eval_records(queue, page):
    first, second, third, *_ = queued(queue)
    with serving(queue.root, "qa-1") as address:
        page.goto(address)
        page.keyboard.type("ss]]cWrote to ada@example.com: x, 1 and u")
        page.keyboard.press("Escape")
        press(page, "0442")
        assert "Saved" in page.inner_text("#status")
        assert len(saved(queue)) == 3
        press(page, "", ">")
        press(page, "yxx")
        assert page.inner_text(".progress").strip() == "2 done today, 4 left"
    assert "ada@example.com" not in str(saved(queue))

    queue.build_records()

    labels = dict(queue.rows("select run_id, human_labels from eval_records"))
    assert json.loads(labels[first]) == {"done": 0, "tone": 4, "effort": 42}
    assert json.loads(labels[third]) == {"done": 1}
    assert labels[second] == "{}"
    [(severity, note, tool)] = queue.rows(
        "select severity, note, tool_name from human_labels join tool_calls using (run_id, span_id)"
    )
    assert (severity, tool) == ("major", "lookup")
    assert re.fullmatch(r"Wrote to \[email:\w+\]: x, 1 and u", note)


def test_markup_is_text_and_verdicts_wait_for_the_label(queue, page):
    with serving(queue.root, "qa-1") as address:
        page.goto(address)
        for _ in queued(queue):
            assert MARKUP in page.inner_text("main")
            assert FORMULA in page.inner_text("main")
            assert page.locator("main img, main script, legend b").count() == 0
            assert not re.search(f"{VERSION}|build-8|JUDGE-SAID|disagreement", page.content())
            alias = page.input_value("#labels [name=run]")
            assert ask(address, f"/labelled/{alias}")[0] == 400
            press(page, "15x")
        assert "Nothing is left" in page.inner_text("main")
        press(page, "", "r")
        assert re.search("build-.*JUDGE-SAID", page.inner_text("main"), re.DOTALL)


def test_a_run_is_saved_whole_and_undo_brings_it_back(queue, page):
    with serving(queue.root, "qa-1") as address:
        page.goto(address)
        run = page.input_value("#labels [name=run]")
        page.keyboard.type("0")
        page.keyboard.press("Enter")
        assert "Not saved" in page.inner_text("#status")
        assert saved(queue) == []
        press(page, "2x")
        press(page, "", "u")
        assert page.input_value("#labels [name=run]") == run
        press(page, "j3")
    scores = [
        (row["score"], row.get("withdrawn")) for row in saved(queue) if row["criterion"] == "tone"
    ]
    assert scores == [(2, None), (2, True), (3, None)]


def test_undo_withdraws_a_label_that_a_build_has_loaded(queue):
    before = queued(queue)
    with serving(queue.root, "qa-1") as address:
        label_next(address)
        queue.build()
        assert queue.value("select count(*) from human_labels") == 3
        undo = hidden_fields(address, "undo")
        assert [ask(address, "/undo", undo)[0] for _ in range(2)] == [303, 400]
        assert "<b>6</b> left" in ask(address)[1]
    queue.build()
    assert queue.value("select count(*) from human_labels") == 0
    assert queue.value("select count(*) from run_metrics where metric like 'human.%'") == 0
    assert queue.value("select sum(reviews_done) from review_queue") == 0
    assert queued(queue) == before


def test_two_reviewers_and_an_adjudicator_need_no_build_in_between(queue):
    wanting_two = "select run_id from review_queue where reviews_wanted = 2 order by queue_position"
    [(first,), *others] = queue.rows(wanting_two)
    with serving(queue.root, "qa-1") as address:
        for _ in queued(queue):
            label_next(address, **{"note-tone": "FIRST-NOTE"})
    with serving(queue.root, "qa-1") as address:
        assert "<b>6</b> done today, <b>0</b> left" in ask(address)[1]
    with serving(queue.root, "qa-2") as address:
        assert "FIRST-NOTE" not in ask(address)[1]
        assert f"<b>{1 + len(others)}</b> left" in ask(address)[1]
        label_next(address, **{"score-tone": "1"})
    assert {row["run_id"] for row in saved(queue) if row["reviewer"] == "qa-2"} == {first}
    with serving(queue.root, "qa-1", "--adjudicate") as address:
        shown = ask(address)[1]
        assert "FIRST-NOTE" in shown
        assert "score-done" not in shown
        assert ask(address, "/save", hidden_fields(address) | {"score-tone": "2"})[0] == 303
        assert "Nothing is left" in ask(address)[1]
    queue.build_records()
    tone = "select value from run_metrics where run_id = ? and metric = 'human.tone'"
    assert queue.value(tone, first) == 2


@pytest.fixture(scope="module")
def served(built_once, tmp_path_factory):
    project = built_once("review-queue", make_queue).copy(tmp_path_factory.mktemp("served") / "w")
    with serving(project.root, "qa-1") as address:
        yield project, address


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.rebound.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "same-site"},
    ],
)
def test_other_hosts_and_origins_are_refused(served, headers):
    project, address = served
    assert ask(address, **headers)[0] == 403
    assert ask(address, "/save", hidden_fields(address) | SCORES, **headers)[0] == 403
    assert saved(project) == []


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"token": "é"}, "another review"),
        ({"score-tone": "6"}, "from 1 to 5"),
        ({"score-tone": "nan"}, "from 1 to 5"),
        ({"score-done": ""}, "from 0 to 1"),
        ({"severity-done": "dire"}, "one of minor"),
        ({"note-done": "n" * 5001}, "shorten the note"),
        ({"run": "007"}, "was changed"),
    ],
)
def test_a_bad_form_saves_nothing(served, change, problem):
    project, address = served
    status, text = ask(address, "/save", hidden_fields(address) | SCORES | change)
    assert status in (400, 403)
    assert problem in html.unescape(text)
    assert saved(project) == []


def test_a_taken_port_is_explained(served):
    project, address = served
    result = project.run("review", "--port", urlsplit(address).port)
    assert (result.code, "--port" in result.err) == (2, True)
