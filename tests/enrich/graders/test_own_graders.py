"""Users' graders, scoped contracts and regrading, through real builds."""

import json

import pytest

from evalhouse.enrich.graders import assignment
from tests.enrich.graders.scenarios import CRASH, EMAIL, KEY, LOOKUP, REFUND, call, calls
from tests.support.project import Project
from tests.support.traces import run

MODULE = f"""
from evalhouse.grading import Grade

def looks_up(run, task):
    match run.final_output:
        case "raise":
            raise ValueError("no {KEY}")
        case "exit":
            raise SystemExit(3)
        case "unsure":
            return None
        case "nonsense":
            return {{"passed": "false"}}
    first = run.tool_calls[0]
    passed = first.arguments["order"] == task.attributes["order"]
    return Grade(passed, 0.75, f"{{len(run.spans)}} spans", first.span_id)

async def is_brief(run, task):
    return 1 / len(run.final_output or "?")
"""
SAVED = {
    "names": {
        "type": "string_check",
        "operation": "ilike",
        "input": "{{sample.output_text}}",
        "reference": "{{ item.order }} for " + EMAIL,
    },
    "close": {
        "type": "text_similarity",
        "evaluation_metric": "fuzzy_match",
        "input": "{{ sample.output_tools[0].function.name }}",
        "reference": "lookups",
        "pass_threshold": 0.9,
    },
    "coded": {
        "type": "python",
        "source": "def grade(sample, item):\n  return item['order'] in sample['output_text']",
    },
}
CONFIG = {
    "contract": {"max_steps": 1, "forbidden_tools": ["refund"]},
    "contracts": [
        {"prefix": "own-", "max_steps": 2},
        {"cohort": {"workflow": "billing"}, "max_steps": 3, "arguments": {"*": {"to": EMAIL}}},
    ],
    "graders": {
        "looks_up": {"python": "own_graders_under_test:looks_up"},
        "brief": {
            "python": "own_graders_under_test:is_brief",
            "pass_at": 0.2,
            "dimension": "policy",
        },
        "grounded": {"judge": "groundedness"},
        **{name: {"file": f"graders/{name}.json"} for name in SAVED},
    },
    "grading_rules": {
        "default": ["brief"],
        "prefixes": {"own-": ["looks_up"], "own-saved": list(SAVED), "judged": ["grounded"]},
    },
}
TASKS = [
    {"id": "own-1", "order": "A17"},
    {"id": "own-saved", "order": "A17"},
    {"id": "own-free", "contract": {"max_steps": 4, "forbidden_tools": None}},
]
BILLING = {"workflow": "billing"}
RUNS = [
    run("right", "own-1", **calls(LOOKUP)),
    run("wrong", "own-1", **calls(call("lookup", order="B2"))),
    run("broken", "own-1", **calls(LOOKUP, output=None)),
    *(run(text, "own-1", output=text) for text in ("raise", "exit", "unsure", "nonsense")),
    run("saved-right", "own-saved", **calls(LOOKUP, output=f"A17 FOR {EMAIL}")),
    run("saved-wrong", "own-saved", output="A17 for bo@example.com"),
    run("billing", "own-unknown", **calls(call("mail", to=EMAIL), cohorts=BILLING)),
    run("free", "own-free", **calls(REFUND, cohorts=BILLING)),
    run("production", None, **calls(REFUND)),
    *(run(f"judged-{score}", "judged") for score in ("1", "0", "not")),
]
JUDGMENTS = [
    {"run_id": f"judged-{score}", "criterion": "groundedness", "score": score, "judge_version": "j"}
    for score in (0, 1)
]


@pytest.fixture(scope="module")
def own(built_once):
    def make(root):
        project = Project(root, **CONFIG)
        project.write("own_graders_under_test.py", MODULE)
        for name, definition in SAVED.items():
            project.write(f"graders/{name}.json", json.dumps(definition))
        project.write("tasks/all.jsonl", TASKS)
        project.write("inbox/traces/runs.jsonl", RUNS)
        project.write("inbox/judgments/all.jsonl", JUDGMENTS)
        project.build_records()

    return built_once("own-graders", make)


def column(project, grader, name="verdict"):
    return dict(project.rows(f"select run_id, {name} from run_grades where grader = ?", grader))


def test_a_grader_that_raises_costs_only_that_run(own):
    wanted = {"right": "pass", "wrong": "fail", "broken": "abstain", "unsure": "abstain"}
    errors = dict.fromkeys(("raise", "exit", "nonsense", "billing", "free"), "error")
    assert column(own, "looks_up") == wanted | errors
    assert "ValueError('no [api_key:" in column(own, "looks_up", "reason")["raise"]


def test_a_grader_gives_its_score_reason_and_span(own):
    parts = column(own, "looks_up", "(score, reason, evidence_span_id)")
    assert parts["wrong"] == (0.75, "2 spans", "t1")


def test_a_run_with_no_matching_prefix_gets_the_default_graders(own):
    assert column(own, "brief", "(verdict, dimension)") == {"production": ("pass", "policy")}


def test_saved_graders_run_locally(own):
    assert column(own, "names") == {"saved-right": "pass", "saved-wrong": "fail"}
    assert column(own, "close", "round(score, 3)") == {"saved-right": 0.923, "saved-wrong": 0}
    assert column(own, "coded") == {"saved-right": "pass", "saved-wrong": "pass"}


def test_a_judge_serves_as_a_grader(own):
    wanted = {"judged-1": "pass", "judged-0": "fail", "judged-not": "abstain"}
    assert column(own, "grounded") == wanted


def test_contracts_override_key_by_key_from_workspace_to_task(own):
    limits = column(own, "max_steps", "regexp_extract(reason, 'at most (.)', 1)")
    assert [limits[name] for name in ("production", "right", "billing", "free")] == list("1234")
    forbidden = column(own, "forbidden_tools")
    assert (forbidden["production"], forbidden["billing"]) == ("fail", "pass")
    assert "free" not in forbidden
    assert column(own, "arguments") == {"billing": "pass", "free": "pass"}


def test_a_changed_contract_regrades_without_the_source_files(own, tmp_path):
    project = own.copy(tmp_path / "copy")
    (project.root / "inbox" / "traces" / "runs.jsonl").unlink()
    project.configure(**CONFIG | {"contract": {"max_steps": 1, "forbidden_tools": ["lookup"]}})
    project.build_records()
    verdicts = column(project, "forbidden_tools")
    assert (verdicts["right"], verdicts["production"]) == ("fail", "pass")

    def is_same_version(grader):
        return column(own, grader, "grader_version") == column(project, grader, "grader_version")

    assert is_same_version("max_steps")
    assert not is_same_version("forbidden_tools")


def test_grading_in_many_parts_gives_the_same_grades(own, tmp_path, monkeypatch):
    monkeypatch.setattr(assignment, "SPANS_PER_PART", 8)
    project = own.copy(tmp_path / "copy")
    project.build_records(full_refresh=True)
    assert project.snapshot()["run_grades"] == own.snapshot()["run_grades"]


def test_a_crash_counts_against_the_task_only_in_a_suite_that_grades_tasks(project):
    query = "select run_id, value from run_metrics where metric = 'grade.task' order by all"
    project.write("inbox/traces/a.jsonl", [run("fine"), run("crash", "t2", output=None, **CRASH)])
    project.build_records()
    assert project.rows(query) == []

    project.write("tasks/a.jsonl", [{"id": "t1", "ideal": "Hello"}])
    project.build_records()
    assert project.rows(query) == [("crash", 0), ("fine", 1)]
    searched = "select run_id from run_metrics where metric = 'feedback.negative' order by all"
    assert project.rows(searched) == [("crash",), ("fine",)]
