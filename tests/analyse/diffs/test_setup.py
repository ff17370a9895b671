"""How two versions' system prompts are told apart."""

import duckdb
import pytest

from evalhouse.analyse.diffs.setup import setup_changes
from evalhouse.analyse.pairing.system_prompts import prompt_hashes

RUNS = """
create table agent_runs as
select
    version || '-' || task as run_id, 't' || task as task_id, version as agent_version,
    'suite' as origin, 'm' as model_name, '{}'::json as tool_versions
from range(?) as tasks (task), unnest(['v1', 'v2']) as versions (version)
"""
OTHERS = """
create table tasks (task_id varchar, is_retired boolean);
create table replaced_runs (run_id varchar);
create table tool_calls (run_id varchar, tool_name varchar)
"""


def warehouse(tasks, prompt):
    db = duckdb.connect(config={"threads": 1})
    db.execute(RUNS, [tasks]).execute(OTHERS)
    db.execute(
        "create view conversation_messages as "
        f"select run_id, 1 as position, 'system' as role, {prompt} as content from agent_runs"
    )
    return db


def test_prompts_that_add_up_to_more_than_the_memory_are_compared():
    last_line = "if(agent_version = 'v1', 'Ask first.', 'Just do it.')"
    db = warehouse(25_000, f"repeat(e'Be kind.\\n', 500) || {last_line}")  # 225 MB in all
    db.execute("set memory_limit = '120MB'")
    changes = setup_changes(db, "v1", "v2", has_steps=True)
    assert changes.prompt == [" Be kind.", "-Ask first.", "+Just do it."]


def test_a_prompt_that_is_filled_in_by_task_has_not_changed():
    db = warehouse(5, "'Help with ' || task_id")
    assert setup_changes(db, "v1", "v2", has_steps=True).prompt == []


@pytest.mark.parametrize(
    ("parts", "is_same"),
    [([(4, "a"), (9, "b")], True), ([(1, "b"), (2, "a")], False), ([(1, "a")], False)],
)
def test_a_hash_follows_the_order_of_the_messages_and_not_their_positions(parts, is_same):
    db = duckdb.connect()
    db.execute("create table conversation_messages (run_id text, position int, content text)")
    rows = [("one", 1, "a"), ("one", 2, "b"), *(("other", *each) for each in parts)]
    db.executemany("insert into conversation_messages values (?, ?, ?)", rows)
    db.execute("alter table conversation_messages add role text default 'system'")
    hashes = dict(db.execute(prompt_hashes("conversation_messages")).fetchall())
    assert (hashes["one"] == hashes["other"]) == is_same
