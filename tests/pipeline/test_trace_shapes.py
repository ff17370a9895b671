"""How spans become runs: usage counted once, calls paired, and broken shapes named."""

import json

import pytest

from evalhouse.core.storage.connections import open_working
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline import settings
from tests.support.project import Project
from tests.support.traces import (
    agent_span,
    model_span,
    otlp,
    run,
    span,
    span_id,
    tool_span,
    trace_id,
)


def asks(*calls):
    parts = [
        {"type": "tool_call", "id": id_, "name": name, "arguments": a} for id_, name, a in calls
    ]
    return {"gen_ai__output__messages": [{"role": "assistant", "parts": parts}]}


def says(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def chat_call(call_id, name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"role": "assistant", "tool_calls": [{"id": call_id, "function": function}]}


def usage(tokens):
    return {"gen_ai__usage__input_tokens": tokens}


def turn(trace, name, sent, received=None, **fields):
    reply = {"gen_ai__output__messages": [received]} if received else {}
    return model_span(trace, name, gen_ai__input__messages=sent, **reply, **fields)


def requests(*calls):
    return asks(*((id_, name, {}) for id_, name in calls))["gen_ai__output__messages"][0]


def results(*pairs):
    parts = [{"type": "tool_call_response", "id": id_, "response": text} for id_, text in pairs]
    return {"role": "tool", "parts": parts}


ASKED, DONE = says("user", "Where is it?"), says("assistant", "Done.")
ONE_CALL = [ASKED, requests(("c", "lookup")), results(("c", "found"))]
NO_IDS = [ASKED, requests((None, "a"), (None, "b")), results((None, "of a"), (None, "of b"))]
NEXT_TURN = [ASKED, ONE_CALL[1], results(("c", "old")), says("assistant", "Here."), *ONE_CALL]
SPANS = [
    agent_span("no_ids"),
    turn("no_ids", "m1", NO_IDS[:1], NO_IDS[1]),
    turn("no_ids", "m2", NO_IDS, DONE, at=(5, 6)),
    agent_span("same_time", at=(0, 0)),
    turn("same_time", "z", ONE_CALL[:1], ONE_CALL[1], at=(0, 0)),
    turn("same_time", "a", ONE_CALL, DONE, at=(0, 0)),
    agent_span("streamed"),
    turn("streamed", "m1", ONE_CALL[:1]),
    turn("streamed", "m2", ONE_CALL, DONE, at=(5, 6)),
    agent_span("next_turn"),
    turn("next_turn", "m1", NEXT_TURN[:-2], NEXT_TURN[-2]),
    turn("next_turn", "m2", NEXT_TURN, DONE, at=(5, 6)),
    agent_span("delegated"),
    agent_span(
        "delegated", "sub", "agent", (1, 9), gen_ai__output__messages=[says("assistant", "42")]
    ),
    turn("delegated", "m1", [ASKED], DONE, at=(10, 11)),
    agent_span("handed_off"),
    turn("handed_off", "m1", [ASKED], says("assistant", "One moment.")),
    agent_span("handed_off", "sub", "agent", (3, 9), gen_ai__output__messages=[DONE]),
    agent_span("equal_keys", share=1.0, **{"Ann@example.com": 1, "ann@example.com": 2}),
    agent_span("odd", outcomes__success="Correct", retry_count=-5, origin="prod", task_id="t1"),
    agent_span("echoed", **usage(124)),
    model_span("echoed", "m1", tokens=(62, 1)),
    model_span("echoed", "m2", at=(5, 6), tokens=(62, 1)),
    agent_span("chains", **usage(330)),
    span("chains", "c1", "agent", (1, 9)),
    span("chains", "c2", "agent", (10, 19)),
    model_span("chains", "m1", "c1", (2, 3), tokens=(110, 1)),
    model_span("chains", "m2", "c2", (11, 12), tokens=(220, 1)),
    agent_span("subsets"),
    model_span(
        "subsets",
        "m1",
        tokens=(500, 100),
        gen_ai__response__model="small-2026-01-15",
        gen_ai__usage__cache_read__input_tokens=400,
        gen_ai__usage__reasoning__output_tokens=60,
    ),
    agent_span("cost_above", operation__cost=0.5),
    model_span("cost_above", "m1", tokens=(10, 1), gen_ai__response__model="small"),
    model_span("cost_above", "m2", at=(5, 6), tokens=(20, 1), gen_ai__response__model="small"),
    agent_span("gap"),
    model_span("gap", "m1", tokens=(10, 1)),
    model_span("gap", "m2", at=(5, 6)),
    agent_span("wrapped"),
    model_span("wrapped", "outer", at=(1, 9), tokens=(70, 7)),
    span("wrapped", "http", "outer", (2, 8)),
    model_span("wrapped", "inner", "http", (3, 7)),
    agent_span("remote", parent="gateway"),
    model_span("remote", "m1"),
    model_span("rootless", "m1", tokens=(10, 1)),
    tool_span("rootless", "t1", "lookup", {}),
    agent_span("cycle"),
    span("cycle", "a", "b"),
    span("cycle", "b", "a"),
    agent_span("backwards"),
    model_span("backwards", "m1", at=(9000, 3)),
    agent_span("one_of_two"),
    model_span("one_of_two", "m1", **asks(("c1", "refund", {"n": 1}), ("c2", "refund", {"n": 2}))),
    tool_span("one_of_two", "t1", "refund", {"n": 2}),
    agent_span("crashed", error="boom"),
    model_span("crashed", "m1", **asks(("c1", "lookup", {}))),
    agent_span("retries"),
    model_span("retries", "m1", error="429"),
    model_span("retries", "m2", at=(2, 3)),
    tool_span("retries", "t1", "lookup", {}, error="timeout"),
    tool_span("retries", "t2", "lookup", {}, at=(5, 6)),
    tool_span("retries", "t3", "lookup", {}, at=(7, 8)),
    agent_span("history"),
    model_span(
        "history",
        "m1",
        gen_ai__input__messages=[says("user", "yes")],
        gen_ai__output__messages=[says("assistant", "Sure?")],
    ),
    model_span(
        "history",
        "m2",
        at=(5, 6),
        gen_ai__input__messages=[
            says("user", "yes"),
            says("assistant", "Sure?"),
            says("user", "yes"),
        ],
        gen_ai__output__messages=[says("assistant", "Done.")],
    ),
    agent_span("extras", region="eu", case__id="007", custom__flag=True),
]
REUSED_CALL_ID = [
    {"role": "user", "content": "Check both"},
    chat_call("c", "lookup", order="A"),
    {"role": "tool", "tool_call_id": "c", "content": "first"},
    chat_call("c", "search", query="B"),
    {"role": "tool", "tool_call_id": "c", "content": "second"},
    {"role": "assistant", "content": "Done"},
]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(
        tmp_path_factory.mktemp("shapes"),
        cohorts=["region", "model", "model_name"],
        prices={"small": {"input": 10, "output": 20, "cache_read": 1}},
        sources=[
            {"path": "inbox/traces/spans.jsonl", "fields": {"task_id": "case.id"}},
            {
                "path": "inbox/traces/own.jsonl",
                "fields": {"task_id": "id", "agent_version": "model"},
            },
        ],
    )
    project.write(
        "inbox/traces/spans.jsonl", [otlp(each, service__version="1.10") for each in SPANS]
    )
    tokens = {"input_tokens": 100, "output_tokens": 10, "cache_read_tokens": 40}
    events = [{"type": "model_call", **tokens}, {"type": "answer", "text": "Done."}]
    runs = [
        run("reused", messages=REUSED_CALL_ID),
        run("totals", model="small", **tokens),
        run("events", model="small", events=events),
        run("mixed", model="small", events=[{"type": "model_call", "model": "large"}], **tokens),
        run("declared", "t2", model="small", started_at="2026-12-01T09:00:00Z"),
    ]
    project.write("inbox/traces/runs.jsonl", runs)
    project.write(
        "inbox/traces/own.jsonl",
        [{"id": "007", "model": "small", "input": "Hi", "output": "Hello"}],
    )
    project.write(
        "tasks/tasks.jsonl", [{"id": "t2", "cohorts": {"day": "mon", "model_name": "any"}}]
    )
    project.build()
    return project


def of(project, trace, columns, table="agent_runs", order="all"):
    query = f"select {columns} from {table} where run_id in (?, ?) order by {order}"
    return project.rows(query, trace, trace_id(trace))


@pytest.mark.parametrize(
    ("trace", "tokens"), [("echoed", 124), ("chains", 330), ("wrapped", 70), ("cost_above", 30)]
)
def test_tokens_that_parents_repeat_count_once(built, trace, tokens):
    assert of(built, trace, "input_tokens") == [(tokens,)]
    assert of(built, trace, "sum(input_tokens)", "trace_spans") == [(tokens,)]


def test_cached_and_reasoning_tokens_are_subsets(built):
    assert of(built, "subsets", "input_tokens, output_tokens") == [(500, 100)]


def test_a_missing_cost_comes_from_the_price_of_the_models_alias(built):
    cost = (100 * 10 + 400 * 1 + 100 * 20) / 1e6
    assert of(built, "subsets", "cost_usd") == [(pytest.approx(cost),)]


def test_a_cost_recorded_on_the_parent_counts_once_and_beats_the_price_table(built):
    assert of(built, "cost_above", "cost_usd") == [(0.5,)]


def test_a_sum_with_a_gap_is_unknown(built):
    assert of(built, "gap", "input_tokens, cost_usd") == [(None, None)]


def test_nested_model_spans_are_one_call(built):
    assert of(built, "wrapped", "model_call_count") == [(1,)]


@pytest.mark.parametrize(
    ("trace", "status", "evidence"),
    [
        ("remote", "ok", None),
        ("crashed", "ok", None),
        ("rootless", "incomplete", "m1"),
        ("one_of_two", "incomplete", "m1"),
        ("cycle", "malformed", "a"),
        ("backwards", "malformed", "m1"),
    ],
)
def test_a_broken_shape_is_named_with_its_span(built, trace, status, evidence):
    columns = "trace_status, trace_status_span_id, trace_status_reason is not null"
    assert of(built, trace, columns) == [(status, evidence and span_id(evidence), bool(evidence))]


def test_a_run_without_its_root_has_no_latency_or_usage(built):
    assert of(built, "rootless", "latency_ms, input_tokens") == [(None, None)]


def test_a_crash_is_an_ending(built):
    assert of(built, "crashed", "terminal_state, error") == [("error", "boom")]


def test_a_request_meets_the_span_with_its_arguments(built):
    assert of(built, "one_of_two", "arguments, tool_call_status", "tool_calls", "position") == [
        ('{"n":1}', "unanswered"),
        ('{"n":2}', "ok"),
    ]


def test_a_reused_call_id_gives_two_calls_with_their_own_results(built):
    assert of(built, "reused", "tool_name, result", "tool_calls", "position") == [
        ("lookup", "first"),
        ("search", "second"),
    ]


def test_only_a_call_after_a_failure_is_a_retry(built):
    assert of(built, "retries", "retry_count") == [(2,)]


def test_the_history_appears_once_and_keeps_a_repeated_word(built):
    contents = of(built, "history", "content", "conversation_messages", "position")
    assert contents == [("yes",), ("Sure?",), ("yes",), ("Done.",)]


def test_events_use_one_vocabulary(built):
    events = [kind for (kind,) in of(built, "reused", "event_type", "trace_events", "position")]
    call = ["model_call", "tool_requested", "effect_completed"]
    assert events == [*call, *call, "model_call", "answer"]


def test_fields_cohorts_and_unmapped_attributes_come_from_the_config_and_the_spans(built):
    columns = "task_id, agent_version, cohorts, attributes->>'$.\"custom.flag\"'"
    assert of(built, "extras", columns) == [("007", "1.10", '{"region":"eu"}', "true")]


@pytest.mark.parametrize(
    ("run_id", "cost"), [("totals", 840e-6), ("events", 840e-6), ("mixed", None)]
)
def test_a_run_that_names_one_model_is_priced_from_its_totals(built, run_id, cost):
    assert of(built, run_id, "cost_usd") == [(pytest.approx(cost),)]


def test_calls_without_ids_get_their_results_in_order(built):
    assert of(built, "no_ids", "tool_name, result", "tool_calls") == [("a", "of a"), ("b", "of b")]


@pytest.mark.parametrize("trace", ["same_time", "streamed", "next_turn"])
def test_the_history_shows_this_runs_call_and_its_result(built, trace):
    assert of(built, trace, "tool_name, result", "tool_calls") == [("lookup", "found")]
    assert of(built, trace, "final_output, trace_status") == [("Done.", "ok")]


@pytest.mark.parametrize("trace", ["delegated", "handed_off"])
def test_a_sub_agents_answer_is_final_only_if_no_model_goes_on(built, trace):
    assert of(built, trace, "final_output") == [("Done.",)]


def test_keys_that_redaction_makes_equal_do_not_stop_the_build(built):
    assert of(built, "equal_keys", "trace_status") == [("ok",)]


def test_attributes_are_read_as_people_write_them(built):
    columns = "production_outcomes, retry_count, origin"
    assert of(built, "odd", columns, "eval_records") == [('{"success":1}', None, "production")]


def test_the_config_can_name_the_id_and_the_model(built):
    assert of(built, "007", "task_id, agent_version") == [("007", "small")]
    assert of(built, "subsets", "cohorts->>'model'") == [("small-2026-01-15",)]


def test_a_tasks_cohort_replaces_a_built_in_one(built):
    assert of(built, "declared", "cohort, cohort_value", "run_cohorts") == [
        ("day", "mon"),
        ("model", "small"),
        ("model_name", "any"),
    ]


def test_deriving_in_many_parts_gives_the_same_tables(built, tmp_path, monkeypatch):
    monkeypatch.setattr(
        settings, "SPANS_PER_PART", built.value("select count(*) // 3 from trace_spans")
    )
    monkeypatch.setattr(
        settings, "RUNS_PER_PART", built.value("select count(*) // 2 from agent_runs")
    )
    project = built.copy(tmp_path / "copy")
    project.build("--full-refresh")
    with open_working(Workspace.open(project.root)) as db:
        assert db.sql("from scratch.int_rebuilt_runs where batch_part = 2").fetchall()
    assert project.snapshot() == built.snapshot()
