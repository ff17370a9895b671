import json
from uuid import UUID

import pytest

from evalhouse.analyse.diffs.table import TRACE_DIFFS, compared_rows
from tests.support.project import Project
from tests.support.traces import agent_span, otlp, run, tool_span

ANSWER = {"type": "answer", "text": "Done"}


def tool(name, **fields):
    return {"type": "tool_requested", "name": name, "arguments": {}, "result": "ok"} | fields


def lookup(order, number=0):
    noise = {"request_id": f"r{number}", "ref": str(UUID(int=number + (15 << 124)))}
    return tool("lookup", arguments={"order": order} | noise, call_id=f"c{number}")


def retrieval(*doc_ids):
    return {"type": "retrieval", "doc_ids": doc_ids}


def guardrail(action):
    return {"type": "guardrail", "name": "pii", "action": action}


CHANGES = {
    "noise": ([lookup("A17", 1)], [lookup("A17", 2)], None),
    "ranking": ([retrieval("a", "b")], [retrieval("b", "a")], None),
    "thinking": ([tool("a")], [{"type": "model_call"}, tool("a")], None),
    "007": ([lookup("A17", 1)], [lookup("A18", 2)], "`lookup` with another `order`"),
    "evidence": ([retrieval("a")], [retrieval("z")], "other documents retrieved"),
    "retry": ([tool("a")], [tool("a", error="timeout"), tool("a")], "`a` fails and is retried"),
    "long": ([tool("read")] * 30, [*[tool("read")] * 30, tool("pay")], "`pay` added"),
    "handoff": ([], [{"type": "handoff", "to": "billing"}], "handoff to `billing` added"),
    "guard": (
        [guardrail("allow")],
        [guardrail("block")],
        "guardrail `pii` decides `block` in place of `allow`",
    ),
    "crash": (
        [tool("a")],
        [{"type": "error", "message": "boom"}],
        "terminal state `error` in place of terminal state `answered`",
    ),
}


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("diffs"))
    runs = [
        run(f"{version}-{task}", task, version, events=[*events, ANSWER])
        for task, (*sides, _) in CHANGES.items()
        for version, events in zip(("v1", "v2"), sides, strict=True)
    ]
    for version, is_good in (("v1", True), ("v2", False)):
        runs += [
            run(f"{version}-wrong", "wrong", version, outcomes={"success": is_good}),
            run(f"{version}-asks", "asks", version, outcomes={"escalated": not is_good}),
            run(f"{version}-count", "count", version, retry_count=0 if is_good else 2),
            run(f"{version}-live", None, version, tool_calls=[version]),
        ]
    runs.append(run("v3-alone", "alone", "v3"))
    spans = [
        otlp(
            agent_span(version, task_id="spans", agent_version=version, output__value="Done"),
            tool_span(version, f"s{version}", "pay", {"amount": amount}, at=(amount, 50)),
        )
        for version, amount in (("v1", 5), ("v2", 9))
    ]
    project.write("inbox/traces/runs.jsonl", runs + spans)
    project.build()
    return project


def test_only_changed_tasks_have_a_row_and_it_names_the_change(changed):
    expected = {task: words for task, (*_, words) in CHANGES.items() if words}
    expected |= {"count": "retries added", "spans": "`pay` with another `amount`"}
    assert dict(changed.rows("select task_id, cause from trace_diffs")) == expected


def test_a_row_gives_the_values_and_leads_to_the_span(changed):
    [row] = changed.records("from trace_diffs where task_id = '007'")
    assert row["differences"] == ['`lookup` with another `order`: "A18" in place of "A17"']
    assert (row["candidate_run_id"], row["candidate_span_id"]) == ("v2-007", "event-1")
    assert tuple(row) == tuple(TRACE_DIFFS.names)


def test_regressions_on_an_old_path_are_counted_apart_and_come_last(changed):
    first, *_, last = changed.run("diff", "v1", "v2", "--format", "json").json
    assert (first["task_ids"], first["regressed"], first["of_regressed"]) == (["crash"], 1, 3)
    assert last["task_ids"] == ["asks", "wrong"]


def test_a_pair_that_is_not_stored_is_computed(changed):
    assert "handoff to `billing` left out" in changed.run("diff", "v2", "v1").out


def test_one_task_is_shown_side_by_side(changed):
    rows = changed.run("diff", "v1", "v2", "retry", "--format", "json").json
    assert [(row["change"], row["baseline"], row["candidate"]) for row in rows] == [
        ("retried", None, "a {} [error]"),
        ("same", "a {}", "a {}"),
        ("same", "end answered", "end answered"),
    ]
    assert "+ a {} [error]" in changed.run("diff", "v1", "v2", "retry").out
    assert "No new difference" in changed.run("diff", "v1", "v2", "noise").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("v1", "v22"), "Did you mean 'v2'?"),
        (("v1", "v1"), "two different versions"),
        (("v1", "v3"), "no task in common"),
        (("v1", "v2", "retyr"), "Did you mean 'retry'?"),
    ],
)
def test_a_comparison_that_cannot_be_made_is_refused(changed, arguments, message):
    result = changed.run("diff", *arguments)
    assert (result.code, result.out) == (2, "")
    assert message in result.err


@pytest.mark.parametrize("baseline", ["v1", "v2"])
def test_the_demos_top_causes_are_the_planted_refund_and_loop(demo, baseline):
    refund, loop, *_ = demo.run("diff", baseline, "v3", "--format", "json").json
    assert refund["cause"] == "`issue_refund` in place of `lookup_order`"
    assert loop["cause"] == "`search_policy` repeated"
    lines = (demo.root / "inbox/traces/suite/v3.jsonl").read_text().splitlines()
    refunded = {
        record["task_id"]
        for record in map(json.loads, lines)
        if record["task_id"].startswith("billing")
        and any(event.get("name") == "issue_refund" for event in record["events"])
    }
    assert refunded >= set(refund["task_ids"])
    assert len(refund["task_ids"]) > 0.8 * len(refunded)
    headline = f"{refund['regressed']} of {refund['of_regressed']}: {refund['cause']}"
    assert headline in demo.run("diff", baseline, "v3").out


@pytest.mark.parametrize("is_in_parts", [False, True])
def test_stored_rows_equal_those_computed_for_one_pair(demo, monkeypatch, is_in_parts):
    if is_in_parts:
        monkeypatch.setattr("evalhouse.analyse.diffs.steps.BYTES_AT_ONCE", 1)
        monkeypatch.setattr("evalhouse.analyse.diffs.steps.ROWS_AT_ONCE", 97)
    with demo.connect() as db:
        tables = compared_rows(db, [("v1", "v3")])
    for name, rows in tables.items():
        stored = demo.records(f"from {name} where (baseline, candidate) = ('v1', 'v3')")
        assert sorted(map(repr, stored)) == sorted(map(repr, rows.to_pylist())) != []


def test_a_long_stretch_of_equal_steps_is_folded(changed):
    out = changed.run("diff", "v1", "v2", "long").out
    assert ("… 20 equal steps" in out, out.count("read {}"), "+ pay {}" in out) == (True, 10, True)
    assert len(changed.run("diff", "v1", "v2", "long", "--format", "json").json) == 32
