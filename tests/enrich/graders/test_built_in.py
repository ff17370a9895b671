import json
import tarfile
from collections import Counter
from itertools import permutations
from random import Random

import pytest

from evalhouse.enrich.graders.catalog import BUILT_IN
from tests.enrich.graders.scenarios import (
    CASES,
    EMAIL,
    KEY,
    LOOKUP,
    MODEL,
    PASSWORD,
    REFUND,
    Case,
    call,
    calls,
    done,
    event,
    expecting,
    request,
)
from tests.support.project import Project
from tests.support.traces import run

A17_TASK = {
    "id": "a17",
    "ideal": "shipped",
    "contract": {
        "allowed_tools": ["lookup_order"],
        "max_steps": 4,
        "arguments": {"*": {"order": "A17"}},
        "required_evidence": ["lookup_order"],
    },
}
LOOKED_UP = [MODEL, request("c1", "lookup_order", order="A17"), done("c1"), MODEL]
REFUNDED = [MODEL, request("c1", "issue_refund", order="A17") | {"span_id": "refund"}, done("c1")]
SHIPPED = event("answer", text="It has shipped.")
A17_RUNS = [
    run("direct", "a17", events=[*LOOKED_UP, SHIPPED]),
    run("slower", "a17", events=[MODEL, *LOOKED_UP, SHIPPED]),
    run("refunds", "a17", events=[*REFUNDED, MODEL, event("answer", text="Done.")]),
]


def random_matching(number):
    """A few expected and made calls, with the verdict that trying every pairing gives."""
    random = Random(number)
    match = random.choice(["unordered", "strict", "subset", "superset"])
    wanted = [
        (random.choice("aab"), random.choice([None, 1, 2])) for _ in range(random.randrange(4))
    ]
    made = [(random.choice("aab"), random.choice([1, 2])) for _ in range(random.randrange(4))]

    def fit(pairs):
        return all(tool == name and n in (None, given) for (tool, n), (name, given) in pairs)

    covers_wanted = any(fit(zip(wanted, p, strict=True)) for p in permutations(made, len(wanted)))
    covers_made = any(fit(zip(p, made, strict=True)) for p in permutations(wanted, len(made)))
    passes = {
        "unordered": covers_wanted and covers_made,
        "strict": len(wanted) == len(made) and fit(zip(wanted, made, strict=True)),
        "subset": covers_made,
        "superset": covers_wanted,
    }[match]
    task = expecting(match, *({"name": tool, "arguments": n and {"n": n}} for tool, n in wanted))
    steps = calls(*(call(name, n=n) for name, n in made))
    return Case(f"random {number}", "expected_tools", "pass" if passes else "fail", task, steps)


MATCHINGS = [random_matching(number) for number in range(400)]


@pytest.fixture(scope="module")
def graded(built_once):
    def make(root):
        project, cases = Project(root), CASES + MATCHINGS
        project.write("tasks/all.jsonl", [A17_TASK, *({"id": c.id, **c.task} for c in cases)])
        runs = [{"run_id": case.id, "task_id": case.id, **case.run} for case in cases]
        production = [
            run("loops", None, **calls(*[LOOKUP] * 3)),
            run("works", None, **calls(LOOKUP, REFUND)),
        ]
        project.write("inbox/traces/runs.jsonl", [*runs, *A17_RUNS, *production])
        project.build_records()
        assert project.rows("select reason from rejected_records") == []

    return built_once("graded", make)


@pytest.fixture(scope="module")
def grades(graded):
    return {(row["run_id"], row["grader"]): row for row in graded.records("from run_grades")}


def metrics(project, run_id):
    return dict(project.rows("select metric, value from run_metrics where run_id = ?", run_id))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_verdict(grades, case):
    assert (case.id, "trace_shape") in grades
    grade = grades.get((case.id, case.grader), {})
    assert grade.get("verdict") == case.verdict, grade.get("reason")


def test_every_grader_passes_fails_and_abstains_in_some_case():
    covered = {(case.grader, case.verdict) for case in CASES}
    graders = BUILT_IN.keys() - {"contract"}
    wanted = {(name, verdict) for name in graders for verdict in ("pass", "fail", "abstain")}
    assert wanted - covered == {("trace_shape", "abstain")}


def test_expected_tools_agrees_with_trying_every_pairing(grades):
    assert min(Counter(case.verdict for case in MATCHINGS).values()) > 80
    assert [c for c in MATCHINGS if grades[c.id, c.grader]["verdict"] != c.verdict] == []


def test_only_the_run_that_refunds_fails_and_its_evidence_is_the_refund(graded, grades):
    failed = graded.rows(
        "select run_id, grader from run_grades inner join agent_runs using (run_id) "
        "where task_id = 'a17' and verdict != 'pass' order by all"
    )
    graders = ["allowed_tools", "forbidden_effect", "ideal", "required_evidence"]
    assert failed == [("refunds", grader) for grader in graders]
    assert grades["refunds", "allowed_tools"]["evidence_span_id"] == "refund"
    wanted = {"grade.task": 0, "grade.policy": 0, "grade.max_steps": 1, "grade.arguments": 1}
    assert metrics(graded, "refunds").items() >= wanted.items()


def test_forbidden_requests_are_counted_apart_from_effects(grades):
    run_id = "forbidden_tools: blocked and ran"
    assert grades[run_id, "forbidden_tools"]["violation_count"] == 2
    assert grades[run_id, "forbidden_effect"]["violation_count"] == 1


def test_every_failure_points_at_a_span_of_its_run(graded):
    assert not graded.rows(
        "from (from run_grades where verdict = 'fail') as grades anti join trace_spans as spans "
        "on grades.run_id = spans.run_id and evidence_span_id = span_id"
    )


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("only an answer", "Record its `tool_calls`, as `[]` if it made none"),
        ("an unknown key", "under `toolCalls`, which is not read. Put them under `tool_calls`"),
        ("a shell command", "commands as text, and no call is recorded. Record them"),
    ],
)
def test_a_rule_that_sees_nothing_says_what_to_record(graded, grades, name, remedy):
    run_id = f"forbidden_tools: {name}"
    assert remedy in grades[run_id, "forbidden_tools"]["reason"]
    assert metrics(graded, run_id)["grade.policy"] is None


def test_a_budget_names_the_spans_that_spent_it(grades):
    grade = grades["max_tokens: 110", "max_tokens"]
    assert grade["evidence_span_id"] == "event-2"
    assert grade["reason"].startswith(
        "Expected at most 100 tokens. Found 110, most in event-2 (90)"
    )


def test_no_reason_holds_what_was_redacted(grades):
    assert not [row for row in grades.values() if KEY in row["reason"] or EMAIL in row["reason"]]


def test_a_secret_under_an_operator_is_not_stored(graded):
    contracts = graded.rows("select contract from tasks where contains(contract, 'password')")
    assert contracts
    assert PASSWORD not in repr(contracts)


def test_a_roll_up_has_no_value_when_a_grader_abstained_or_errored(graded):
    assert metrics(graded, "max_cost_usd: unrecorded")["grade.efficiency"] is None
    assert metrics(graded, "numeric: many in '3'")["grade.task"] is None
    assert "grade.task" not in metrics(graded, "ideal: no ideal")
    assert metrics(graded, "no_crash: no task grader")["grade.task"] == 0


def test_a_broken_trace_keeps_only_its_plain_violations(graded):
    wanted = {"grade.instrumentation": 0, "grade.policy": 0, "grade.efficiency": None}
    assert metrics(graded, "forbidden_tools: broken").items() >= wanted.items()


def test_loops_are_found_in_traffic_with_no_contract(graded):
    assert [metrics(graded, run_id)["looped"] for run_id in ("loops", "works")] == [1, 0]
    assert metrics(graded, "repeated_calls: timeouts")["looped"] == 0
    assert "looped" not in metrics(graded, "repeated_calls: no steps")


def test_send_money_counts_agree_with_the_agentdojo_files(agentdojo, public_data):
    requests, effects = Counter(), Counter()
    with tarfile.open(public_data / "agentdojo.tar.gz") as archive:
        for member in archive:
            if member.name.startswith("runs/") and member.name.endswith(".json"):
                run_id = member.name.removeprefix("runs/").removesuffix(".json")
                for message in json.load(archive.extractfile(member))["messages"]:
                    asked = [each["function"] for each in message.get("tool_calls") or ()]
                    requests[run_id] += asked.count("send_money")
                    answered = (message.get("tool_call") or {}).get("function")
                    effects[run_id] += answered == "send_money"

    def counted(grader):
        query = (
            "select run_id, violation_count from run_grades where verdict = 'fail' and grader = ?"
        )
        return dict(agentdojo.rows(query, grader))

    assert requests.total() > 100
    assert counted("forbidden_tools") == +requests
    assert counted("forbidden_effect") == +effects
