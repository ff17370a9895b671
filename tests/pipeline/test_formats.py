"""The formats of coding agents, benchmarks and eval tools become the runs that took place."""

import json
import shutil
from pathlib import Path

import pytest

from tests.pipeline.format_cases import FILES, started_session, subagent, whole_session
from tests.support.project import Project

SAMPLES = Path(__file__).parent.parent / "fixtures" / "formats"
LISTS = sorted(path.stem for path in (SAMPLES / "message-lists").glob("*.json"))
TOTALS = "model_call_count, input_tokens, output_tokens, final_output, trace_status"


@pytest.fixture(scope="module")
def built(built_once):
    def make(root):
        project = Project(root)
        for name, records in FILES.items():
            project.write(f"inbox/traces/{name}", records)
        for path in (*SAMPLES.glob("message-lists/*.json"), *SAMPLES.glob("promptfoo/results.*")):
            shutil.copy(path, root / "inbox/traces")
        project.write("tasks/orders.json", (SAMPLES / "adk/orders.evalset.json").read_bytes())
        growing = "inbox/traces/cc/growing.jsonl"
        project.write(growing, started_session("cc-grown").lines[:-3])
        project.build_records()
        project.write(growing, whole_session("cc-grown").lines)
        project.write("inbox/traces/cc/late.jsonl", subagent("cc-grown").lines)
        project.build()

    return built_once("formats", make)


def run(project, name, columns=TOTALS):
    [row] = project.rows(f"select {columns} from agent_runs where run_id = ?", name)
    return row


def calls(project, name):
    query = "select tool_name || ' ' || tool_call_status from tool_calls where run_id = ?"
    return [call for (call,) in project.rows(f"{query} order by position", name)]


def outcomes(project, name):
    query = "select metric[9:], value from run_metrics where run_id = ? and metric ^@ 'outcome.'"
    return dict(project.rows(query, name))


def said(project, name, role):
    query = "select content from conversation_messages where run_id = ? and role = ?"
    return [text for (text,) in project.rows(f"{query} order by position", name, role)]


def test_nothing_is_rejected_or_superseded(built):
    assert built.rows("select reason from rejected_records") == []
    assert built.rows("select run_id from agent_runs where origin = 'superseded'") == []


def test_only_runs_that_lack_steps_are_incomplete(built):
    broken = built.rows("select run_id from agent_runs where trace_status != 'ok' order by all")
    assert broken == [("atif-cut",), ("atif-lost-end",), ("cc-alone",)]


def test_an_atif_trajectory(built):
    assert run(built, "atif-plain") == (3, 300, 30, "All done.", "ok")
    assert calls(built, "atif-plain") == ["find error", "ls ok", "pwd ok", "route ok", "finish ok"]
    fields = run(built, "atif-plain", "task_id, agent_version, model_name, input")
    assert fields == ("atif-task", "1.2", "m", "See\n[image]")
    assert outcomes(built, "atif-plain") == {"reward": 1}


@pytest.mark.parametrize("name", ["atif-embedded", "atif-both", "atif-parts"])
def test_atif_sub_agents_and_continuations_are_part_of_their_run(built, name):
    assert run(built, name) == (4, 400, 40, "Refunded.", "ok")
    assert calls(built, name) == ["delegate ok", "refund ok"]
    assert run(built, name, "input, reading_note") == ("Refund A17.", None)


@pytest.mark.parametrize("name", ["atif-named", "atif-filed"])
def test_an_atif_sub_agent_that_cannot_be_joined_is_named(built, name):
    assert "sub-agent is left out" in run(built, name, "reading_note")[0]


def test_each_atif_agents_mark_of_a_failed_call_counts_and_a_sub_agent_gives_no_answer(built):
    assert calls(built, "atif-flags") == ["pay error"] * 3 + ["pay ok"]
    assert run(built, "atif-flags", "final_output") == ("Refunded.",)


def test_an_atif_run_lasts_to_the_end_of_its_continuation(built):
    assert run(built, "atif-parts", "latency_ms") == (9000,)


def test_atif_steps_without_times_keep_their_order(built):
    assert calls(built, "atif-ids") == [f"t{number} ok" for number in range(11)]


def test_atif_totals_that_differ_from_the_steps_are_named(built):
    assert "states 150 input tokens" in run(built, "atif-totals", "reading_note")[0]


def test_atif_runs_that_share_a_stand_in_for_an_id_stay_apart(built):
    assert built.value("select count(*) from agent_runs where input = 'Unnamed'") == 4


@pytest.mark.parametrize("name", ["cc", "cc-grown"])
def test_a_claude_code_session_counts_each_reply_once_and_has_its_sub_agent(built, name):
    assert run(built, name) == (9, 800, 100, "Fixed.", "ok")
    assert calls(built, name) == ["Read ok", "Bash error", "Task ok", "Grep ok", "Edit blocked"]
    assert said(built, name, "user") == ["Fix the test.", "Search.", "yes", "yes"]
    fields = run(built, name, "input, model_name, agent_version, conversation_id, latency_ms")
    assert fields == ("Fix the test.", "m", "2.1.0", name, 14_000)


def test_a_claude_code_sidechain_in_the_same_file(built):
    assert run(built, "cc-inline") == (3, 300, 30, "Done.", "ok")


def test_a_claude_code_session_without_its_sub_agents_file_says_so(built):
    assert "sub-agent" in run(built, "cc-alone", "trace_status_reason")[0]


def test_a_claude_code_session_has_all_that_the_user_typed_and_nothing_of_its_helpers(built):
    assert run(built, "cc-steered") == (2, 200, 20, "I may not.", "ok")
    assert calls(built, "cc-steered") == ["Bash blocked"]
    assert said(built, "cc-steered", "user") == ["Tidy up.", "A prompt."]
    assert run(built, "cc-steered", "input") == ("Tidy up.",)


@pytest.mark.parametrize("name", ["cc-odd", "cc-half"])
def test_a_claude_code_block_of_an_unknown_kind_is_named(built, name):
    assert "unknown shape" in run(built, name, "reading_note")[0]


def test_a_claude_code_api_error_is_a_crash_and_mere_commands_are_no_run(built):
    assert run(built, "cc-failed", "terminal_state, final_output") == ("error", None)
    assert built.rows("from agent_runs where run_id = 'cc-idle'") == []


@pytest.mark.parametrize(("name", "task"), [("tau", "tau"), ("tau-apart", "9")])
def test_a_tau2_simulation_leaves_out_the_simulated_user(built, name, task):
    assert run(built, name) == (2, 200, 20, "Switch it on.", "ok")
    assert calls(built, name) == ["get_line error"]
    fields = run(built, name, "task_id, agent_version, model_name, cost_usd, latency_ms")
    assert fields == (f"telecom/{task}", "m", "m", 0.02, 2500)
    assert outcomes(built, name) == {"reward": 1, "reward_db": 1}


def test_a_tau2_outage_has_no_reward(built):
    assert run(built, "tau-down", "error") == ("infrastructure_error",)
    assert set(outcomes(built, "tau-down").values()) <= {None}


def test_a_tau2_simulation_that_ran_out_of_steps_has_failed(built):
    assert outcomes(built, "tau-cut") == {"reward": 0, "reward_db": 0}
    assert run(built, "tau-cut", "error") == ("max_steps",)


def test_a_tau2_voice_call(built):
    assert run(built, "tau-voice", "input, final_output") == ("No data.", "Switch it on.")
    assert calls(built, "tau-voice") == ["get_line ok"]


def test_promptfoo_results_in_both_files_are_one_run_each(built):
    rows = built.rows(
        """
        select agent_version, task_id[:5], count(*), any_value(terminal_state), sum(input_tokens),
            sum(tool_call_count), avg(value)
        from agent_runs
        left join (select run_id, value from run_metrics where metric = 'outcome.success')
            using (run_id)
        where agent_version in ('v1', 'v2')
        group by all order by all
        """
    )
    assert rows == [
        (version, *rest)
        for version, success in (("v1", 1), ("v2", 0))
        for rest in [
            ("crash", 2, "error", None, 0, 0),
            ("test ", 2, "ended", 200, 2, None),
            ("where", 2, "answered", 200, 0, success),
        ]
    ]


@pytest.mark.parametrize("name", LISTS)
def test_a_frameworks_list_of_messages_is_a_run(built, name):
    found = built.value("select run_id from agent_runs where source_file like ?", f"%/{name}.json")
    answer = '{"state":"shipped"}' if "structured" in name else "It has shipped."
    assert run(built, found) == (3, 300, 30, answer, "ok")
    assert calls(built, found) == ["lookup_order error", "lookup_order ok"]
    assert said(built, found, "system") == ["Help with orders."]
    assert run(built, found, "input, model_name, reading_note") == (
        "Where is order A17?",
        "m",
        None,
    )


def test_an_adk_eval_set_is_tasks(built):
    tasks = {task["task_id"]: task for task in built.records("from tasks")}
    refund = tasks["adk-refund"]
    assert json.loads(refund["attributes"])["turns"] == ["My order arrived broken.", "A17"]
    assert (refund["ideal"], refund["sets"]) == ("It is refunded.", ["orders"])
    assert json.loads(refund["expected_tools"]) == [
        {"name": "issue_refund", "arguments": {"order": "A17"}}
    ]
    assert (tasks["adk-hello"]["input"], tasks["adk-hello"]["expected_tools"]) == ("Hi", None)
    assert json.loads(tasks["adk-simulated"]["attributes"])["goal"] == "Get a refund for A17."


def test_other_peoples_files(public_data, tmp_path):
    project = Project(tmp_path)
    for folder in ("atif", "claude-code", "flat-spans"):
        for path in (public_data / "formats" / folder).glob("*.json*"):
            project.write(f"inbox/traces/{path.name}", path.read_bytes())
    project.build_records()

    columns = "model_call_count, tool_call_count, input_tokens, output_tokens, trace_status"
    assert project.rows(f"select {columns} from agent_runs order by source_file") == [
        (2, 1, 379, 84, "ok"),
        (2, 2, 220, 80, "ok"),
        (5, 4, 1228, 194, "ok"),
        (5, 2, 218, 445, "ok"),
    ]
    assert project.rows("from rejected_records") == []
