import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.project import Project
from tests.support.traces import agent_span, model_span, otlp, run, trace_id

WRONG = "That is not what I asked."
REPLIES = {
    "That\u2019s not what I asked for": "complaint",
    "no, that's wrong": "complaint",
    "You didn't answer my question.": "complaint",
    "You cancelled the wrong order!": "complaint",
    "Thanks for nothing.": "complaint",
    "THIS IS USELESS": "complaint",
    "What do you mean?": "complaint",
    "No, the order number is 4417.": "correction",
    "The total was 40 euros, not 60.": "correction",
    "Here is the correct address: 4 Mill Lane": "correction",
    "Can I speak to a real person?": "escalation",
    "get me a human": "escalation",
    "Agent, please.": "escalation",
    "When is the kettle getting delivered to Leeds?": "reformulation",
    "Perfect, thank you!": "thanks",
    "I am switching to a competitor": "churn",
    "No, thanks.": None,
    "No, that's all.": None,
    "The shop sent the wrong size.": None,
    "Nothing is wrong, I was only curious.": None,
    "I don't need to talk to a human.": None,
    "Sorry, I meant Tuesday.": None,
    "Tell me if that is wrong.": None,
    "Yes, have the kettle delivered to Leeds.": None,
}
RATINGS = [
    ("thumbs_down", None, True),
    ("Thumbs Down", -1, True),
    ("thumbs_down", 0, False),
    ("thumbs_up", None, False),
    ("thumbs_up", 0, True),
    ("thumbs", "down", True),
    ("thumbs", -1, True),
    ("thumbs", 1, False),
    ("like_dislike", 1, False),
    ("user-feedback", 0, True),
    ("rating", 2, True),
    ("rating", 3, False),
    ("rating", None, None),
    ("csat", 1, True),
    ("nps", 6, True),
    ("effort", 6, True),
    ("effort", 2, False),
    ("stars", 4, True),
    ("copied", None, None),
]
EXTRACTOR = """
def find(turns):
    for number, turn in enumerate(turns):
        if "boom" in turn.text:
            raise RuntimeError("no luck")
        if "lawyer" in turn.text:
            yield {"turn": number, "signal": "legal", "evidence": f"{turn.answer} jo@example.com"}
"""


def turn(run_id, text, minute=0, **fields):
    """A production run in the conversation that its id begins with."""
    started_at = datetime(2026, 12, 1, 9, tzinfo=UTC) + timedelta(minutes=minute)
    if "messages" not in fields:
        fields = {"input": text, "output": f"Answer of {run_id}."} | fields
    fields = {"conversation_id": run_id.rpartition("/")[0] or None} | fields
    return run(run_id, None, started_at=started_at.isoformat(), **fields)


def chat(*texts):
    return [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(texts)]


def calling(name, result, **fields):
    call = {"id": name, "type": "function", "function": {"name": name, "arguments": "{}"}}
    return [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": name, "content": result, **fields},
    ]


def call(name, status="ok"):
    return {"name": name, "arguments": {}, "result": "…", "status": status}


def spans_with_history():
    def parts(messages):
        return [
            {"role": each["role"], "parts": [{"type": "text", "content": each["content"]}]}
            for each in messages
        ]

    *given, answer = chat("Hi", "Hello", WRONG, "Sorry")
    texts = {"gen_ai__input__messages": parts(given), "gen_ai__output__messages": parts([answer])}
    return otlp(agent_span("alone"), model_span("alone", "chat", **texts))


def first_night():
    question, answer = chat("Where is it?", "Here.")
    for number, reply in enumerate(REPLIES):
        yield turn(f"say{number}/1", "When will my kettle be delivered to Leeds?")
        yield turn(f"say{number}/2", reply, 1)
    history = chat("Where is it?", "In Leeds.", WRONG, "In York.", "And the bill?", "Paid.")
    yield from (
        turn(f"history/{n}", None, 9 - 6 // n, messages=history[: 2 * n]) for n in (3, 1, 2)
    )
    yield turn("opening", WRONG)
    yield turn("greeted", None, messages=[answer, *chat(WRONG, "Sorry.")])
    system = {"role": "system", "content": WRONG}
    yield turn("quoted", None, messages=[system, question, *calling("read", WRONG), answer])
    failing = calling("lookup", "timeout", is_error=True)
    later = chat("Who are you?", "A bot.", "That's wrong.", "Sorry.")
    yield turn("long", None, messages=[question, *failing, answer, *chat(WRONG, "Oh."), *later])
    steps = {
        "tool": {"tool_calls": [call("lookup", "error")]},
        "answer": {"tool_calls": [call("lookup", "error"), call("lookup")]},
        "guardrail": {"tool_calls": [call("refund", "blocked")]},
        "retrieval": {"tool_calls": [call("retrieve_policy", "error")]},
    }
    for stage, fields in steps.items():
        yield from (turn(f"{stage}/1", "Help", **fields), turn(f"{stage}/2", WRONG, 1))
    yield turn("left/1", "Pay it", tool_calls=[call("pay", "error")])
    yield turn("served/1", "Pay it", tool_calls=[call("pay")])
    yield turn("recent/1", "Pay it", 100, tool_calls=[call("pay", "error")])
    yield turn("handed", "Help", tool_calls=[call("transfer_to_human")])
    yield from (turn("moved/1", "Help"), turn("moved/2", WRONG, 1), turn("late/1", "Help"))
    yield from (turn("legal/1", "Help"), turn("legal/2", "I will call my lawyer", 1))
    yield from (turn("boom/1", "boom"), turn("boom/2", f"{WRONG} lawyer", 1))
    suite = {"conversation_id": "shared", "tool_calls": [call("pay", "error")], "input": WRONG}
    yield from (run(f"suite-{version}", version=version, **suite) for version in ("v1", "v2"))
    yield from (run(f"rated{n}", input=None) for n in range(len(RATINGS)))


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    settings = {
        "patterns": {"churn": ["Switching to (a competitor|another)"]},
        "negative": ["churn"],
        "bad_ratings": {"effort": {"at_least": 5}, "stars": {"at_most": 4}},
        "extractor": {"function": "own_signals:find", "signals": ["legal"]},
    }
    project = Project(tmp_path_factory.mktemp("signals"), feedback=settings)
    project.write("own_signals.py", EXTRACTOR)
    project.write("inbox/traces/1.jsonl", list(first_night()))
    project.write("inbox/traces/spans.jsonl", [spans_with_history()])
    events = [
        {"run_id": f"rated{number}", "signal": signal, "value": value}
        for number, (signal, value, _) in enumerate(RATINGS)
    ]
    project.write("inbox/feedback/events.jsonl", events)
    project.warnings = project.build().out
    return project


@pytest.fixture(scope="module")
def second(first, tmp_path_factory):
    project = first.copy(tmp_path_factory.mktemp("later") / "workspace")
    moved = turn("moved/2", WRONG, 1, conversation_id="elsewhere")
    project.write("inbox/traces/2.jsonl", [turn("late/2", WRONG, 200), moved])
    project.build()
    return project


def signals(project, prefix):
    query = "select run_id, signal from user_feedback_signals where starts_with(run_id, ?)"
    return sorted(project.rows(query, prefix))


def shown(project, run_id):
    query = "select user_feedback_signals from eval_records where run_id = ?"
    return json.loads(project.value(query, run_id))


@pytest.mark.parametrize(("number", "reply"), list(enumerate(REPLIES)))
def test_a_reply_gives_its_signal_to_the_run_before(first, number, reply):
    signal = REPLIES[reply]
    assert signals(first, f"say{number}/") == ([(f"say{number}/1", signal)] if signal else [])
    is_negative = signal in ("complaint", "correction", "escalation", "churn")
    assert shown(first, f"say{number}/1")["negative"] is is_negative


def test_a_signal_carries_its_evidence(first):
    [row] = first.records("from user_feedback_signals where run_id = 'moved/1'")
    assert (row["text"], row["evidence"]) == (WRONG, "not what i asked")
    assert (row["said_in_run_id"], row["strength"]) == ("moved/2", 0.9)
    assert row["extractor_version"].startswith("rules-")


def test_a_message_repeated_as_history_counts_once(first):
    assert signals(first, "history/") == [("history/1", "complaint")]


@pytest.mark.parametrize("run_id", ["opening", "greeted", "quoted", trace_id("alone"), "suite-v1"])
def test_only_a_users_reply_to_this_run_is_a_complaint_about_it(first, run_id):
    assert signals(first, run_id) == []
    assert shown(first, run_id)["negative"] is False


@pytest.mark.parametrize("stage", ["tool", "answer", "guardrail", "retrieval"])
def test_a_signal_is_routed_to_the_stage_that_went_wrong(first, stage):
    query = "select stage from user_feedback_signals where run_id = ?"
    assert first.value(query, f"{stage}/1") == stage


def test_a_reply_within_a_run_is_routed_by_its_own_exchange(first):
    query = (
        "select stage from user_feedback_signals where run_id = 'long' order by message_position"
    )
    assert first.rows(query) == [("tool",), ("answer",)]


def test_silence_is_abandonment_once_newer_runs_show_that_it_lasted(first, second):
    query = "select run_id from user_feedback_signals where signal = 'abandonment' order by run_id"
    assert first.rows(query) == [("left/1",)]
    assert second.rows(query) == [("left/1",), ("recent/1",)]


def test_a_handoff_that_nobody_asked_for_is_not_negative(first):
    assert shown(first, "handed").items() >= {"escalation": 1, "negative": False}.items()


@pytest.mark.parametrize(("number", "rating"), list(enumerate(RATINGS)))
def test_a_rating_is_judged_by_its_name_and_value(first, number, rating):
    assert shown(first, f"rated{number}").get("negative") is rating[2]


def test_not_found_is_zero_and_not_given_is_missing(first):
    sought = ("abandonment", "churn", "complaint", "correction", "escalation", "reformulation")
    zeros = dict.fromkeys((*sought, "legal", "thanks"), 0)
    assert shown(first, "served/1") == {**zeros, "negative": False}
    assert shown(first, "rated0") == {"thumbs_down": 1, "thumbs_up": 0, "negative": True}


def test_signals_never_become_labels(first):
    assert first.rows("select distinct human_labels from eval_records") == [("{}",)]


def test_an_own_extractor_adds_redacted_signals(first):
    [row] = first.records("from user_feedback_signals where signal = 'legal'")
    assert row["run_id"] == "legal/1"
    assert row["evidence"].startswith("Answer of legal/1.")
    assert "jo@example.com" not in row["evidence"]
    assert row["extractor_version"].startswith("own_signals:find-")


def test_a_failing_extractor_costs_only_its_own_signals_in_that_conversation(first):
    assert "failed on 1 conversation" in first.warnings
    assert signals(first, "boom/") == [("boom/1", "complaint")]
    assert "legal" not in shown(first, "boom/1")


def test_a_later_night_changes_the_signals_of_older_runs(second):
    assert shown(second, "late/1")["negative"] is True
    assert shown(second, "moved/1")["negative"] is False


def test_an_incremental_build_equals_a_full_one(second, tmp_path):
    refreshed = second.copy(tmp_path / "workspace")
    refreshed.build("--full-refresh")
    assert refreshed.snapshot() == second.snapshot()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"patterns": {"churn": ["(?<=a)b"]}}, "not valid RE2"),
        ({"patterns": {"churn": ["a|"]}}, "needs no text"),
        ({"patterns": {"negative": ["a"]}}, "sums up"),
        ({"bad_ratings": {"stars": {}}}, "at_most"),
    ],
)
def test_bad_settings_are_explained(project, settings, message):
    project.configure(feedback=settings)
    result = project.run("build")
    assert result.code == 2
    assert message in result.err
