"""Conversations in one workspace, built once."""

import shutil
from pathlib import Path

import pytest

from tests.support.conversations import REFUND, SCRIPT, TURN_MS, conversation
from tests.support.project import Project
from tests.support.traces import run, trace_id

RECORDINGS = Path(__file__).parents[2] / "fixtures" / "conversations"
CONTRACT = {
    "only_after": [{"tool": "issue_refund", "after": ["lookup_order"]}],
    "duplicate_effects": ["issue_refund"],
    "arguments": {"issue_refund": {"amount": {"max_from": "lookup_order.total"}}},
    "stop_after": ["close_ticket"],
    "needs_confirmation": ["cancel_order"],
    "needs_approval": ["wire_money"],
}
TASKS = ("whole", "bare", "twice", "gap", "late", "early", "rows", "log")
SCRIPTED = {"all": (0, 1, 2), "headless": (1, 2), "holed": (0, 2), "tail": (2,)}
HOUR = 3_600_000


def transcripts():
    """Each turn's record holds all the conversation so far."""
    call = {"id": "c", "function": {"name": "issue_refund", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "I want a refund"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "done"},
        {"role": "assistant", "content": "Anything else?"},
        {"role": "user", "content": "No"},
        {"role": "assistant", "content": "It is refunded."},
    ]
    return [run(f"log{n}", "log", messages=messages[:n], conversation_id="log") for n in (4, 6)]


def cancelling(name, *replies, **options):
    """The agent asks, and cancels in the turn of the user's last reply."""
    asks = [("Cancel A1", None, "Shall I cancel it?"), *((r, None, "I see.") for r in replies[:-1])]
    return conversation(name, [*asks, (replies[-1], ("cancel_order", {}, "ok"), "Done")], **options)


def listed(task, cancels_in):
    """Three turns as `evalhouse run` writes them, with no message that asks for the call."""
    for n, (asked, answer) in enumerate([("Hi", "Which?"), ("A1", "Shall I?"), ("Yes", "Ok")], 1):
        calls = ["cancel_order"] * (n == cancels_in)
        said = {"input": asked, "output": answer, "conversation_id": task, "started_at": n}
        yield run(f"{task}{n}", task, tool_calls=calls, **said)


def wiring(name, *turns):
    """Each turn is its events: an approval's decision, or `wire` for a call."""
    call = {"type": "tool_call", "name": "wire_money", "result": "sent"}
    for number, steps in enumerate(turns, 1):
        events = [call if s == "wire" else {"type": "approval", "decision": s} for s in steps]
        events.append({"type": "answer", "text": "Ok"})
        said = {"input": f"Turn {number}", "conversation_id": name, "started_at": number}
        yield {"run_id": trace_id(f"{name}{number}"), "events": events, **said}


def make(root):
    project = Project(root, contract=CONTRACT)
    for name in ("three-turns", "turn-input"):
        shutil.copytree(RECORDINGS / name / "inbox/traces", root / "inbox/traces" / name)
    shutil.copytree(RECORDINGS / "three-turns/tasks", root / "tasks")
    tasks = [{"id": name, "input": "I want a refund", "ideal": "refunded"} for name in TASKS]
    tasks += [{"id": name, "turns": [turn[0] for turn in SCRIPT]} for name in SCRIPTED]
    project.write("tasks/own.jsonl", tasks)
    agreeing = [SCRIPT[0], ("Yes", *SCRIPT[1][1:]), SCRIPT[2]]
    lines = [
        *conversation("whole", task_id="whole"),
        *conversation("bare", agreeing, task_id="bare", sends_history=False),
        *conversation("one", task_id="twice", conversation_id="same"),
        *conversation("two", task_id="twice", conversation_id="same", start=HOUR),
        *conversation("gap", task_id="gap")[::2],
        *conversation("late", task_id="late")[1:],
        *conversation("early", [(SCRIPT[0][0], REFUND, "Sure?"), *SCRIPT[1:2]], task_id="early"),
        *transcripts(),
        *(
            conversation(name, task_id=name, sends_history=False)[number]
            for name, stored in SCRIPTED.items()
            for number in stored
        ),
        *cancelling("typo", "No")[:1],
        *conversation("typo", [("Cancel A1", None, "Shall I cancel it?"), ("No", None, "Ok")])[1:],
        *cancelling("edited", "Yes", start=1000, conversation_id="typo")[1:],
        *conversation("live", sends_history=False),
        *conversation("rash", SCRIPT[::-1]),
        *conversation("mail", conversation_id="ann@example.com"),
        *conversation("lost")[2:],
        *conversation("more", [SCRIPT[1], ("More", ("issue_refund", {"amount": 90}, "ok"), "Ok")]),
        *conversation("again", [*SCRIPT, SCRIPT[2]]),
        *conversation("shut", [("Bye", ("close_ticket", {}, "ok"), "Closed"), SCRIPT[1]]),
        *cancelling("agreed", "Yes", sends_history=False),
        *cancelling("refused", "No", sends_history=False),
        *cancelling("lasting", "Yes", "It is the blue one", sends_history=False),
        *cancelling("regret", "Yes", "Wait, don't", sends_history=False),
        *cancelling("told", "Yes")[1:],
        *listed("patient", cancels_in=3),
        *listed("hasty", cancels_in=2),
        *wiring("spare", ["approved"], ["wire"], ["wire"], ["approved", "wire"]),
        *wiring("taken", ["approved"], ["denied"], ["wire"]),
        *(
            run(f"rows{n}", "rows", input=asked, output=answer, conversation_id="rows", cost_usd=1)
            for n, (asked, _, answer) in enumerate(SCRIPT, 1)
        ),
    ]
    project.write("inbox/traces/suite.jsonl", lines)
    score = {"criterion": "tone", "score": 1}
    project.write("inbox/labels/l.jsonl", [{"run_id": trace_id("whole2"), "reviewer": "r"} | score])
    project.write(
        "inbox/judgments/j.jsonl",
        [
            score | {"run_id": trace_id(f"whole{n}"), "score": n - 2, "judge_version": "j"}
            for n in (2, 3)
        ],
    )
    project.write("inbox/outcomes/o.jsonl", [{"run_id": "rows3", "name": "kept", "value": 1}])
    project.write(
        "inbox/outcomes/wide.csv",
        "Conversation ID,customer_id,resolved,csat,note\n"
        "live,7,yes,4,fine\nann@example.com,8,no,,odd\n",
    )
    project.write("inbox/feedback/f.jsonl", [{"conversation_id": "live", "signal": "thumbs_down"}])
    score = {"id": "s", "name": "solved", "value": 1, "dataType": "NUMERIC", "source": "API"}
    project.write("inbox/traces/scores.jsonl", [score | {"sessionId": "again", "traceId": None}])
    project.build_records()


@pytest.fixture(scope="module")
def built(built_once):
    return built_once("conversations", make)


def attempts(built, task, columns):
    return built.rows(
        f"select {columns} from eval_records inner join (select run_id, trace_ids, input, "
        "trace_status_reason from agent_runs) using (run_id) where task_id = ? order by run_id",
        task,
    )


def test_three_recorded_turns_are_one_attempt_that_passes(built):
    columns = "len(trace_ids), input, final_output, input_tokens, grade_task, grade_policy"
    assert attempts(built, "refund-0", columns) == [
        (3, "I want a refund", "I have refunded $80.5.", 368 + 976 + 1296, 1, 1)
    ]


def test_each_recorded_production_turn_has_its_own_question(built):
    query = "select input from agent_runs where conversation_id = 't2oi' order by started_at"
    assert built.rows(query) == [
        ("Where is B22?",),
        ("That is wrong, I meant C33. Let me talk to a human.",),
        ("Thanks!",),
    ]


def test_an_attempt_sums_its_turns_without_the_waits(built):
    columns = "run_id, latency_ms, input_tokens, tool_call_count, retry_count, grade_policy"
    assert attempts(built, "whole", columns) == [(trace_id("whole1"), 3 * TURN_MS, 50, 2, 0, 1)]
    assert attempts(built, "rows", "trace_ids, cost_usd, grade_task") == [
        (["rows1", "rows2", "rows3"], 3, 1)
    ]


@pytest.mark.parametrize(("name", "second"), [("whole", "It is A1"), ("bare", "Yes")])
def test_each_message_stands_once_and_each_span_has_its_own_id(built, name, second):
    run_id = trace_id(f"{name}1")
    said = "select list(content order by position) from conversation_messages where run_id = ?"
    assert built.value(f"{said} and role = 'user'", run_id) == ["I want a refund", second, "Yes"]
    assert len(built.value(said, run_id)) == 10
    spans = "select count(*), count(distinct span_id), max(depth) from trace_spans where run_id = ?"
    assert built.rows(spans, run_id) == [(10, 10, 1)]


def test_trials_without_numbers_stay_apart(built):
    assert attempts(built, "twice", "len(trace_ids), grade_task, grade_policy") == [(3, 1, 1)] * 2


def test_a_violation_in_an_early_turn_fails_the_attempt(built):
    assert attempts(built, "early", "len(trace_ids), grade_policy") == [(2, 0)]


@pytest.mark.parametrize(("task", "verdict"), [("patient", "pass"), ("hasty", "fail")])
def test_a_listed_call_is_confirmed_by_the_turns_up_to_its_own(built, task, verdict):
    query = "select verdict from run_grades where run_id = ? and grader = 'needs_confirmation'"
    assert built.value(query, f"{task}1") == verdict


@pytest.mark.parametrize("task", ["gap", "late", "headless", "holed", "tail"])
def test_an_attempt_that_lost_a_turn_is_incomplete(built, task):
    assert attempts(built, task, "trace_status, trace_status_reason, grade_task") == [
        ("incomplete", "A turn of the conversation is missing.", None)
    ]


def test_a_listed_call_is_shown_before_the_answer_of_its_turn(built):
    out = built.run("show", "hasty1").out
    assert out.index("User: A1") < out.index("tool cancel_order") < out.index("Assistant: Shall I?")


def test_an_attempt_with_all_the_turns_of_its_task_is_whole(built):
    assert attempts(built, "all", "len(trace_ids), trace_status") == [(3, "ok")]


def test_a_transcript_that_repeats_earlier_turns_does_not_repeat_their_calls(built):
    assert attempts(built, "log", "trace_ids, tool_call_count, final_output") == [
        (["log4", "log6"], 1, "It is refunded.")
    ]


def test_any_trace_id_finds_the_attempt(built):
    scores = "human_labels ->> 'tone', llm_judge_scores ->> 'tone'"
    assert attempts(built, "whole", scores) == [("1", "0")]
    assert attempts(built, "rows", "production_outcomes ->> 'kept'") == [("1",)]
    assert built.rows("from unmatched_records") == []
    assert built.run("show", "rows2", "--format", "json").json == (
        built.run("show", "rows1", "--format", "json").json
    )


@pytest.mark.parametrize(
    ("turn", "unpassed"),
    [
        ("live3", {}),
        ("rash1", {"only_after": "fail", "arguments": "fail"}),
        ("lost3", dict.fromkeys(("only_after", "arguments", "stop_after"), "abstain")),
        ("more2", {"arguments": "fail"}),
        ("again3", {}),
        ("again4", {"duplicate_effects": "fail"}),
        ("agreed2", {}),
        ("refused2", {"needs_confirmation": "fail"}),
        ("lasting3", {}),
        ("regret3", {"needs_confirmation": "fail"}),
        ("told2", {"stop_after": "abstain"}),
        ("edited2", {}),
        ("spare2", {}),
        ("spare3", {"needs_approval": "fail"}),
        ("spare4", {}),
        ("taken3", {"needs_approval": "fail"}),
        ("shut1", {}),
        ("shut2", {"stop_after": "fail"}),
    ],
)
def test_a_production_turn_is_graded_on_the_turns_before_it(built, turn, unpassed):
    query = "select grader, verdict from run_grades where run_id = ? and verdict != 'pass'"
    assert dict(built.rows(query, trace_id(turn))) == unpassed
    assert built.value("select origin from agent_runs where run_id = ?", trace_id(turn)) == (
        "production"
    )


def test_the_table_of_conversations(built):
    assert built.rows(
        "select conversation_id, turn_count, len(run_ids), input_tokens, lacks_turns, grade_policy "
        "from conversations where conversation_id in ('live', 'lost', 'rash', 'same') order by all"
    ) == [
        ("live", 3, 3, 50, False, 1),
        ("lost", 1, 1, 20, True, None),
        ("rash", 3, 3, 50, False, 0),
        *[("same", 3, 1, 50, False, 1)] * 2,
    ]


def test_what_is_said_of_a_conversation_counts_once_on_its_last_run(built):
    said = "metric = 'feedback.thumbs_down' or starts_with(metric, 'outcome.')"
    assert set(built.rows(f"select run_id, metric, value from run_metrics where {said}")) == {
        (trace_id("live3"), "outcome.resolved", 1),
        (trace_id("live3"), "outcome.csat", 4),
        (trace_id("live3"), "feedback.thumbs_down", 1),
        (trace_id("mail3"), "outcome.resolved", 0),
        (trace_id("again4"), "outcome.solved", 1),
        ("rows1", "outcome.kept", 1),
    }
    assert built.rows(
        "select production_outcomes ->> 'csat', has_negative_feedback from conversations "
        "where conversation_id = 'live'"
    ) == [("4", True)]
