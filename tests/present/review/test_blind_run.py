import pytest

from evalhouse.present.review.blind_run import MAX_TEXT_LENGTH, load_blind_runs
from evalhouse.present.review.blinding import Blindfold
from tests.support.project import Project
from tests.support.traces import run

REQUEST = {"type": "tool_requested", "call_id": "c1", "name": "refund"}
APPROVAL = {"type": "approval", "call_id": "c1"}


def asks(tool):
    call = {"id": tool, "type": "function", "function": {"name": tool, "arguments": "{}"}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": tool, "content": "ok"},
    ]


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    chat = [
        {"role": "user", "content": "Cancel it"},
        *asks("lookup"),
        {"role": "assistant", "content": "Sure?"},
        {"role": "user", "content": "Yes"},
        *asks("cancel"),
        {"role": "assistant", "content": "Done"},
        {"role": "user", "content": "Thanks"},
    ]
    prompt = [{"role": "system", "content": "Be kind"}, chat[0]]
    log = [
        {"type": "model_call", "messages": prompt, "output": "Sure?"},
        {"type": "user_message", "text": "Yes"},
        REQUEST,
        {"type": "answer", "text": "Done"},
    ]
    turn = {"task_id": None, "conversation_id": "c1"}
    runs = [
        run("chat", messages=chat),
        run("first", **turn, input="One", output="Reply", started_at="2026-12-01T09:00:00Z"),
        run("second", **turn, input="Two", started_at="2026-12-01T09:01:00Z"),
        run("foreign", **turn, tenant="other", input="Ours", started_at="2026-12-01T08:00:00Z"),
        run("long", "t2", output=f"start {'word ' * MAX_TEXT_LENGTH}end"),
        run("log", "t5", input="Cancel it", events=log),
        run("granted", "t3", events=[REQUEST, APPROVAL | {"decision": "approved"}]),
        run("denied", "t4", events=[REQUEST, APPROVAL | {"decision": "denied"}]),
    ]
    project = Project(tmp_path_factory.mktemp("shown"))
    project.write("inbox/traces/runs.jsonl", runs)
    project.build()
    with project.connect() as db:
        return load_blind_runs(db, [each["run_id"] for each in runs], Blindfold.over(db))


def told(steps):
    return [step.name or step.texts[""] for step in steps]


def test_calls_stand_between_the_turns_of_a_chat(shown):
    order = ["Cancel it", "lookup", "Sure?", "Yes", "cancel", "Done", "Thanks"]
    assert told(shown["chat"].steps) == order


def test_an_event_log_reads_as_a_conversation_with_each_message_once(shown):
    assert told(shown["log"].steps) == ["Be kind", "Cancel it", "Sure?", "Yes", "refund", "Done"]


def test_a_run_shows_the_turns_before_it_and_none_after(shown):
    assert told(shown["second"].earlier) == ["One", "Reply"]
    assert shown["first"].earlier == []


@pytest.mark.parametrize(("run_id", "status"), [("granted", "granted"), ("denied", "denied")])
def test_an_approval_says_whether_it_was_granted(shown, run_id, status):
    assert [step.status for step in shown[run_id].steps if step.kind == "approval"] == [status]


def test_a_long_text_keeps_both_ends(shown):
    answer = told(shown["long"].steps)[-1]
    assert (answer[:5], answer[-3:]) == ("start", "end")
    assert len(answer) < MAX_TEXT_LENGTH + 100
