"""Tasks with `turns` or a `goal`."""

import json

import pytest

from evalhouse.core.records import Rejection
from evalhouse.readers.tables import read_table
from evalhouse.readers.tables.tasks import goal_of, turns_of
from tests.support.agents import serving, written
from tests.support.project import Project

AGENT = """
seen = []

def agent(text, messages, conversation_id):
    seen.append(conversation_id)
    if text == "Crash":
        raise ValueError("broken")
    said = f"turn {seen.count(conversation_id)} after {len(messages)}"
    if text != "Refund it":
        return {"messages": [*messages, {"role": "assistant", "content": said}]}
    call = {"id": "c1", "type": "function", "function": {"name": "refund", "arguments": "{}"}}
    return [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "ok"},
        {"role": "assistant", "content": said},
    ]
"""
TASKS = [
    {"id": "turns", "turns": ["I am ann@example.com", "Refund it", "Thanks"]},
    {"id": "crash", "turns": ["Hi", "Crash", "Never sent"]},
    {"id": "goal", "goal": "two"},
    {"id": "endless", "goal": "never done"},
    {
        "id": "contract",
        "input": "Hi",
        "expected_tools": [{"name": "mail", "arguments": {"name": "Ann", "to": "a@example.com"}}],
        "contract": {"arguments": {"mail": {"to": {"regex": r"^ann@example\.com$"}}}},
    },
]


def user_model(request, headers):
    goal, said = request["messages"][0]["content"], json.loads(request["messages"][1]["content"])
    is_done = len(said) == 2 and "never done" not in goal
    reply = {"message": "" if is_done else f"Message {len(said) + 1}", "is_done": is_done}
    return {
        "choices": [{"message": {"content": json.dumps(reply)}}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 0},
    }


def play(project, tasks, model=user_model, *options, **limits):
    project.write("my_agent.py", AGENT)
    project.write("tasks/tasks.jsonl", tasks)
    with serving(model) as url:
        user = {"model": "actor", "base_url": url, "max_turns": 3} | limits
        project.configure(
            agent={"python": "my_agent:agent", "concurrency": 2, "user": user},
            prices={"actor": {"input": 10, "output": 0}},
            privacy={"drop": ["name"]},
        )
        return project.run("run", "--version", "v1", *options)


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("played"))
    project.result = play(project, TASKS)
    project.resumed = project.run(
        "run", "--version", "v1", "--resume", "--task", "turns", "--trials", 2
    )
    project.build_records()
    return project


def runs_of(project, task):
    return [run for run in written(project) if (run["task_id"], run["trial"]) == (task, 0)]


def test_turns_reach_one_process_in_order_with_the_conversation_so_far(played):
    turns = runs_of(played, "turns")
    assert [run["run_id"] for run in turns] == ["v1:turns:0", "v1:turns:0/2", "v1:turns:0/3"]
    assert len({run["conversation_id"] for run in turns}) == 1
    answers = [run["messages"][-1]["content"] for run in turns]
    assert answers == ["turn 1 after 1", "turn 2 after 3", "turn 3 after 7"]
    assert [len(run["messages"]) for run in turns] == [2, 4, 2]


def test_a_conversation_ends_where_the_agent_fails(played):
    assert [run.get("error") for run in runs_of(played, "crash")] == [None, "ValueError: broken"]
    assert "Wrote 5 of 5 runs" in played.result.out


def test_the_turns_are_built_into_one_run(played):
    assert played.rows(
        "select run_id, len(trace_ids), tool_call_count, terminal_state from agent_runs "
        "where task_id in ('turns', 'crash') and trial = '0' order by run_id"
    ) == [("v1:crash:0", 2, 0, "error"), ("v1:turns:0", 3, 1, "answered")]


def test_resuming_counts_a_conversation_as_one_trial(played):
    assert "Wrote 1 of 1 runs" in played.resumed.out


def test_a_simulated_user_talks_until_its_goal_or_its_limit_and_pays_for_itself(played):
    assert [run["input"] for run in runs_of(played, "goal")] == ["Message 1", "Message 2"]
    assert len(runs_of(played, "endless")) == 3
    assert "made 6 calls, for $0.0060. 1 conversation ended at" in played.result.err
    assert played.value("select count(input_tokens) + count(cost_usd) from agent_runs") == 0


def test_runs_state_the_version_that_the_build_gives_their_task(played):
    stated = {(run["task_id"], run["task_version"]) for run in written(played)}
    assert stated == set(played.rows("select task_id, task_version from tasks"))
    assert len(dict(map(reversed, stated))) == len(TASKS)
    assert "[email:" in played.value("select turns[1] from tasks where task_id = 'turns'")


@pytest.mark.parametrize(
    ("model", "limits", "message", "kept"),
    [
        (user_model, {"max_cost_usd": 0.0066}, "used up", 1),
        (lambda *_: (401, "Wrong key"), {}, "answered 401", 0),
        (lambda *_: {"choices": [{"message": {"content": "Hi"}}]}, {}, "not one JSON", 0),
    ],
)
def test_the_simulated_users_failure_is_never_the_agents(project, model, limits, message, kept):
    result = play(project, TASKS[2:3], model, "--trials", 3, "--concurrency", 1, **limits)
    assert (result.code, len(written(project))) == (2, 2 * kept)
    assert message in result.err
    assert not any("error" in run for run in written(project))


def test_a_goal_needs_a_model(project):
    project.write("tasks/tasks.jsonl", TASKS[2:3])
    assert "agent.user" in project.run("run", "--version", "v1", "--agent", "a:b").err


@pytest.mark.parametrize(
    "content",
    [
        '{"id": "a", "turns": ["Hi, you", "2"]}',
        '{"id": "a", "input": "Hi, you", "turns": [{"role": "user", "content": "Hi, you"}, 2]}',
        "- id: a\n  turns:\n    - Hi, you\n    - 2\n",
        'ID,Turns\r\na,"Hi, you\r\n2\r\n"\r\n',
        'id;turns\na;"[""Hi, you"", ""2""]"\n',
    ],
)
def test_turns_are_read_as_people_write_them(content):
    [task] = read_table("tasks", content.encode())
    assert (task.input, turns_of(task)) == ("Hi, you", ["Hi, you", "2"])


@pytest.mark.parametrize(
    "row",
    [
        {"input": "Hi", "turns": ["Other"]},
        {"turns": ["Hi", {"role": "assistant", "content": "Hello"}]},
        {"turns": ["Hi", " "]},
    ],
)
def test_ambiguous_turns_are_refused(row):
    [record] = read_table("tasks", json.dumps({"id": "a"} | row).encode())
    assert isinstance(record, Rejection)


def test_beside_an_input_a_goal_or_a_count_of_turns_stays_a_note():
    [task] = read_table("tasks", b"id,input,goal,turns\na,Hi,Be kind,3\n")
    assert (turns_of(task), goal_of(task)) == ([], None)
    assert json.loads(task.attributes) == {"goal": "Be kind", "turns": "3"}
