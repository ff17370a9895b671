"""Approvals and confirmations, in traces that the frameworks themselves wrote."""

import gzip
import json
import re
from pathlib import Path

import pytest

from evalhouse.core.runs import load_runs
from evalhouse.enrich.judges.projection import project
from tests.support.project import Project

FIXTURES = Path(__file__).parents[2] / "fixtures"
RECORDINGS = sorted((FIXTURES / "approvals").glob("*.gz"))
FRAMEWORKS = [path.name.split(".")[0] for path in RECORDINGS]
LOOKUP = ["lookup_order", "ok", None]
# By task: the refund's status and approval, the verdict of `needs_approval`, and the answer.
SCENARIOS = {
    "approved": ("ok", "granted", "pass", "I have refunded $40."),
    "denied": ("blocked", "denied", "pass", "The refund was declined."),
    "waiting": ("waiting", None, "pass", None),
    "unguarded": ("ok", None, "fail", "I have refunded $40."),
}
MIXED = ("in-turn", "together")
RUNS = """
select
    run_id, final_output, trace_status,
    (
        select list([tool_name, tool_call_status, approval] order by position)
        from tool_calls where run_id = runs.run_id
    ) as calls,
    (
        select list(verdict order by grader) from run_grades
        where run_id = runs.run_id and starts_with(grader, 'needs_')
    ) as verdicts,
from agent_runs as runs
where agent_version = ? and coalesce(task_id, '') = ?
order by started_at
"""


def in_production(text, task):
    """The lines of one task, as a version of its own without a task id, and with other ids."""
    lines = [json.loads(line) for line in text.splitlines()]

    def trace_of(line):
        return line.get("context", line).get("trace_id") or line["id"]

    named = re.compile(rf'task_id\\?": ?\\?"{task}')
    traces = {trace_of(line) for line in lines if named.search(json.dumps(line))}
    kept = "".join(f"{json.dumps(line)}\n" for line in lines if trace_of(line) in traces)
    for trace in traces:
        kept = kept.replace(trace, trace[:-4] + "0000")
    names = r'((?:agent_version|conversation.id|session.id|group_id|thread_id)\\?": ?\\?")'
    return re.sub(names, rf"\1live-{task}-", kept).replace("task_id", "case")


@pytest.fixture(scope="module")
def built(built_once):
    def make(root):
        rules = dict.fromkeys(("needs_approval", "needs_confirmation"), ("issue_refund",))
        made = Project(root, contract={name: list(tools) for name, tools in rules.items()})
        for path in (FIXTURES / "conversations/approvals/inbox/traces").iterdir():
            made.write(f"inbox/traces/{path.name}", path.read_bytes())
        for path in RECORDINGS:
            made.write(f"inbox/traces/{path.name}", path.read_bytes())
            text = gzip.decompress(path.read_bytes()).decode()
            for task in (*SCENARIOS, *MIXED):
                made.write(f"inbox/traces/{path.stem}-{task}.jsonl", in_production(text, task))
        made.build_records()

    return built_once("approvals", make)


@pytest.mark.parametrize("task", SCENARIOS)
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_every_framework_gives_the_same_attempt_calls_and_grades(built, framework, task):
    status, approval, verdict, answer = SCENARIOS[task]
    [(_, *found)] = built.rows(RUNS, framework, task)
    assert found == [answer, "ok", [LOOKUP, ["issue_refund", status, approval]], [verdict, "pass"]]


@pytest.mark.parametrize("task", SCENARIOS)
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_in_production_a_pause_and_its_resumption_are_one_turn(built, framework, task):
    status, approval, verdict, answer = SCENARIOS[task]
    first, second = built.rows(RUNS, f"live-{task}-{framework}", "")
    assert first[2:] == ("ok", [LOOKUP], ["pass", "pass"])
    assert second[1:] == (answer, "ok", [["issue_refund", status, approval]], [verdict, "pass"])


@pytest.mark.parametrize("task", MIXED)
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_grant_and_a_denial_in_one_conversation_stay_apart(built, framework, task):
    refunds = [["issue_refund", "ok", "granted"], ["issue_refund", "blocked", "denied"]]
    passes = verdicts = ["pass", "pass"]
    if (framework, task) == ("langgraph", "together"):  # one resume value, which names no call
        refunds, verdicts = [["issue_refund", "ok", "unclear"]] * 2, ["abstain", "pass"]
    [(run_id, *found)] = built.rows(RUNS, framework, task)
    assert found == ["You are welcome.", "ok", [LOOKUP, *refunds], verdicts]
    assert built.value("select turn_count from conversations where run_id = ?", run_id) == 3
    assert [each[1:] for each in built.rows(RUNS, f"live-{task}-{framework}", "")] == [
        ("Shall I refund both?", "ok", [LOOKUP], passes),
        ("A1 is refunded, and B2 was declined.", "ok", refunds, verdicts),
        ("You are welcome.", "ok", None, passes),
    ]


@pytest.mark.parametrize(
    ("version", "task"),
    [("lg", "r"), *((v, task) for v in ("plain", "wrapped") for task in ("approved", "denied"))],
)
def test_a_refund_without_a_question_is_approved_but_not_confirmed(built, version, task):
    [(_, _, trace_status, calls, verdicts)] = built.rows(RUNS, version, task)
    refund = ["blocked", "denied"] if task == "denied" else ["ok", "granted"]
    assert (trace_status, calls) == ("ok", [["issue_refund", *refund]])
    assert verdicts == ["pass", "pass" if task == "denied" else "fail"]


@pytest.mark.parametrize(("task", "word"), [("approved", "granted"), ("denied", "denied")])
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_views_say_what_was_decided(built, framework, task, word):
    [(run_id, *_)] = built.rows(RUNS, framework, task)
    events = "select status from trace_events where run_id = ? and event_type = 'approval'"
    assert built.rows(events, run_id) == [("ok" if word == "granted" else "blocked",)]
    dialogue = f"User: Yes, please.\n  tool issue_refund [approval {word}"
    assert dialogue in built.run("show", run_id).out
    with built.connect() as db:
        [run] = load_runs(db, [run_id]).values()
    assert f'"approval":"{word}"' in project(run, None, None, 10_000).text
