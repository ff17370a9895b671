import json

import pytest

from tests.support.project import Project
from tests.support.traces import run

_PROMOTIONS = {
    "good": "golden",
    "refunded": "incident",
    "looped": "golden",
    "personal": "exploration",
    "wrong-answer": "incident",
}


def calls(*names):
    return [{"name": name, "arguments": {}, "result": "ok"} for name in names]


_RUNS = [
    run("good", None, input="Where is A1?", tool_calls=calls("lookup"), cohorts={"flow": "status"}),
    run("same-input", None, input="Where is A1?"),
    run("refunded", None, input="Is A2 late?", tool_calls=calls("lookup", "issue_refund")),
    run("looped", None, input="Find A3", tool_calls=calls(*["lookup"] * 6)),
    run("personal", None, input="Mail ada@example.com"),
    run("wrong-answer", "t1", input="2 + 2?", output="5"),
    run("silent", None, messages=[{"role": "assistant", "content": "Hello"}]),
    *(
        run(
            f"turn-{n}", None, input=text, tool_calls=calls(tool), conversation_id="c", started_at=n
        )
        for n, (text, tool) in enumerate([("A4?", "lookup"), ("Yes", "cancel"), ("Bye", "wave")], 1)
    ),
]


@pytest.fixture(scope="module")
def promoted(tmp_path_factory):
    """Each promoted run is then repeated, as the run `again-ID` of its new task."""
    project = Project(tmp_path_factory.mktemp("promoted"), contract={"forbidden_tools": ["wipe"]})
    project.write("inbox/traces/runs.jsonl", _RUNS)
    project.write("tasks/suite.jsonl", [{"id": "t1", "input": "2 + 2?", "ideal": "4"}])
    failure = {"run_id": "refunded", "criterion": "policy_compliance", "score": 0, "reviewer": "a"}
    project.write("inbox/labels/labels.jsonl", [failure])
    project.build_records()
    project.results = {
        run_id: project.run("promote", run_id, "--set", name)
        for run_id, name in _PROMOTIONS.items()
    }
    repeats = [
        each | {"run_id": f"again-{each['run_id']}", "task_id": result.json["id"]}
        for each in _RUNS
        if (result := project.results.get(each["run_id"]))
    ]
    project.write("inbox/traces/again.jsonl", repeats)
    project.build_records()
    return project


def failed(project, run_id):
    query = "select grader from run_grades where run_id = ? and verdict = 'fail'"
    return {grader for (grader,) in project.rows(query, f"again-{run_id}")}


def test_promoted_tasks_load_and_their_sets_are_cohorts(promoted):
    assert promoted.rows("from rejected_records") == []
    sets = promoted.rows("select run_id, cohort_value from run_cohorts where cohort = 'set'")
    assert dict(sets) == {f"again-{run_id}": name for run_id, name in _PROMOTIONS.items()}


def test_a_golden_draft_passes_its_own_run(promoted):
    task = promoted.results["good"].json
    assert (task["input"], task["expected_tools"]) == ("Where is A1?", ["lookup"])
    assert task["cohorts"] == {"flow": "status"}
    grades = promoted.value("select grades from eval_records where run_id = 'again-good'")
    assert {"task": 1, "policy": 1, "efficiency": 1}.items() <= json.loads(grades).items()


def test_an_incident_draft_fails_its_own_run_and_keeps_what_was_forbidden(promoted):
    task = promoted.results["refunded"].json
    assert task["contract"]["forbidden_tools"] == ["issue_refund", "wipe"]
    assert "expected_tools" not in task
    assert "forbidden_tools" in failed(promoted, "refunded")
    assert "ideal" in failed(promoted, "wrong-answer")


def test_a_failed_run_is_no_model_even_for_the_golden_set(promoted):
    assert "does not follow this run" in promoted.results["looped"].err
    assert "max_repeats" in failed(promoted, "looped")


def test_an_input_with_a_pseudonym_is_marked_for_editing(promoted):
    assert promoted.results["personal"].json["needs_editing"] is True
    assert "needs_editing" not in promoted.results["good"].json
    assert "ada@" not in (promoted.root / "tasks/promoted.jsonl").read_text()


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["good", "--set", "incident"], "already the task"),
        (["same-input", "--set", "golden"], "has this input already"),
        (["same-input", "--set", "incident", "--id", "t1"], "id is taken"),
        (["silent", "--set", "golden"], "no recorded input"),
        (["absent", "--set", "golden"], "No run has the id"),
    ],
)
def test_a_refused_promotion_writes_nothing(promoted, arguments, problem):
    before = (promoted.root / "tasks/promoted.jsonl").read_text()
    result = promoted.run("promote", *arguments)
    assert (result.code, problem in result.err) == (2, True), result.err
    assert (promoted.root / "tasks/promoted.jsonl").read_text() == before


def test_a_turn_is_promoted_with_the_turns_and_tools_before_it(promoted, tmp_path):
    project = promoted.copy(tmp_path / "copy")
    task = project.run("promote", "turn-2", "--set", "golden").json
    assert (task["turns"], task["expected_tools"]) == (["A4?", "Yes"], ["cancel", "lookup"])
    assert "input" not in task

    assert "tasks/promoted.jsonl" in project.run("erase", "turn-1", "--yes").out
    assert project.rows("from tasks where turns is not null") == []
    project.append("tasks/promoted.jsonl", [{"id": "new", "turns": ["A5?", "No"]}])
    project.build_records()
    assert project.rows("select task_id from tasks where turns is not null") == [("new",)]
