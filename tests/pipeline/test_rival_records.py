"""Several records about one run: results rows, retries and corrections, over two nights."""

from types import SimpleNamespace

import pytest

from tests.support.project import Project
from tests.support.traces import agent_span, model_span, otlp, run, span, tool_span, trace_id

REFUND = [{"name": "issue_refund", "arguments": {"order": "A1"}, "result": "done"}]
LOOKUP = [{"name": "lookup", "result": "shipped"}]
EARLY, LATE = "2026-12-01T02:00:00Z", "2026-12-01T03:00:00Z"
SUCCESS = {"success": True}


def trace(name, tool="issue_refund", start=0, **root):
    return otlp(
        agent_span(name, at=(start, start + 100), **root),
        tool_span(name, "call", tool, {"order": "A1"}, at=(start + 3, start + 4)),
        service__version="1.0",
    )


def row(run_id, **fields):
    return {"run_id": run_id, "task_id": "t1", "agent_version": "v1", "outcomes": SUCCESS} | fields


def refunding(run_id, **fields):
    return run(run_id, tool_calls=REFUND, **fields)


FIRST_NIGHT = {
    "traces": [trace("row after"), trace("row beside"), trace("loose retry"), trace("content")],
    "results": [
        row(trace_id("row before"), output="Hello"),
        row(trace_id("row beside"), output="Hello", cost_usd=0.5),
        row("whole, row before"),
        row("rows alone"),
        row("alone"),
        row(trace_id("loose retry")),
    ],
    "runs": [
        refunding("whole, row after", started_at=EARLY),
        refunding("retry in one file", started_at=EARLY),
        run("retry in one file", started_at=LATE),
        refunding("retry in another file", started_at=EARLY),
        refunding("retry appended"),
        run("answer appended", output="It is a secret"),
    ],
    "overwritten": [
        refunding("rerun", started_at=EARLY),
        refunding("call corrected", started_at=EARLY),
        refunding("calls withdrawn", started_at=EARLY),
        refunding("poorer export", started_at=EARLY),
        refunding("clock corrected", started_at=EARLY),
        run("moved earlier", started_at=LATE),
        run("answer corrected", output="It is a secret"),
    ],
    "stays": [run("moved earlier elsewhere", started_at=LATE)],
    "skew": [
        otlp(agent_span("skew"), model_span("skew", "m", at=(2, 1))),
        otlp(agent_span("backwards"), model_span("backwards", "m", at=(9000, 1))),
        run("skewed run", started_at="2026-12-01T02:00:00.000001Z", ended_at=EARLY),
    ],
}
SECOND_NIGHT = {
    "more traces": [
        trace("row before"),
        trace("loose retry", "lookup", start=5000),
        otlp(span("content", "call", "agent", gen_ai__tool__name="issue_refund")),
        refunding("whole, row before"),
        run("retry in another file", started_at=LATE, tool_calls=LOOKUP),
        refunding("moved earlier elsewhere", started_at=EARLY),
    ],
    "results": [
        {"trace_id": trace_id("row after"), "outcomes": SUCCESS},
        row("whole, row after", input="Hi", output="Hello", timestamp=LATE),
        row("rows alone", outcomes={"escalated": False}),
    ],
    "runs": [
        *FIRST_NIGHT["runs"],
        run("retry appended", tool_calls=LOOKUP),
        run("answer appended"),
    ],
    "overwritten": [
        run("rerun", started_at=LATE, tool_calls=LOOKUP),
        run("call corrected", started_at=EARLY, tool_calls=LOOKUP),
        run("calls withdrawn", started_at=EARLY, tool_calls=[]),
        run("poorer export", started_at=EARLY),
        refunding("clock corrected", started_at=LATE),
        refunding("moved earlier", started_at=EARLY),
        run("answer corrected"),
    ],
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(
        tmp_path_factory.mktemp("rivals"), contract={"forbidden_tools": ["issue_refund"]}
    )
    for night in (FIRST_NIGHT, SECOND_NIGHT):
        for name, records in night.items():
            project.write(f"inbox/traces/{name}.jsonl", records)
        project.build_records()
    incremental = project.snapshot()
    project.build_records(full_refresh=True)
    runs = project.records(
        "select *, (select list(tool_name) from tool_calls where run_id = runs.run_id) as tools "
        "from agent_runs as runs"
    )
    return SimpleNamespace(
        project=project,
        incremental=incremental,
        runs={each["run_id"]: each for each in runs},
        superseded={each["superseded_by"]: each for each in runs if each["superseded_by"]},
    )


def test_an_incremental_build_equals_a_full_one(built):
    assert built.incremental == built.project.snapshot()


@pytest.mark.parametrize(
    "run_id",
    [
        *map(trace_id, ["row before", "row beside", "row after"]),
        *("whole, row before", "whole, row after"),
    ],
)
def test_a_results_row_gives_its_outcome_and_takes_no_span_away(built, run_id):
    assert built.project.rows(
        "select outcome_success, grade_policy, trace_status from eval_records where run_id = ?",
        run_id,
    ) == [(1, 0, "ok")]
    assert run_id not in built.superseded


def test_a_results_row_gives_what_its_trace_lacks(built):
    found = built.runs[trace_id("row beside")]
    assert (found["task_id"], found["agent_version"]) == ("t1", "v1")
    assert (found["final_output"], found["cost_usd"], found["latency_ms"]) == ("Hello", 0.5, 100)


def test_results_rows_add_up(built):
    assert built.runs["rows alone"]["outcomes"] == '{"escalated":"false","success":"true"}'


def test_a_poorer_record_never_hides_a_richer_one(built):
    assert built.runs["poorer export"]["tools"] == ["issue_refund"]
    arguments = "select arguments from tool_calls where run_id = ?"
    assert "A1" in built.project.value(arguments, trace_id("content"))


RETRIES = [
    *("retry in one file", "retry in another file", "retry appended", "rerun"),
    trace_id("loose retry"),
]


@pytest.mark.parametrize("run_id", RETRIES)
def test_a_retry_counts_and_the_earlier_attempt_keeps_its_violation(built, run_id):
    assert "issue_refund" not in (built.runs[run_id]["tools"] or [])
    assert built.project.rows(
        "select distinct run_id, origin from run_grades inner join agent_runs using (run_id) "
        "where superseded_by = ? and dimension = 'policy' and verdict = 'fail'",
        run_id,
    ) == [(f"{run_id}~superseded~1", "superseded")]


def test_a_results_row_names_the_task_of_every_attempt(built):
    earlier = built.superseded[trace_id("loose retry")]
    assert (earlier["task_id"], earlier["agent_version"]) == ("t1", "v1")


def test_an_answer_that_a_retry_replaced_is_kept(built):
    assert built.runs["answer appended"]["final_output"] == "Hello"
    assert built.superseded["answer appended"]["final_output"] == "It is a secret"


def test_a_superseded_attempt_counts_in_no_metric(built):
    counted = "select run_id from eval_records union select run_id from run_metrics"
    assert not [each for (each,) in built.project.rows(counted) if "superseded" in each]


@pytest.mark.parametrize(
    ("run_id", "tools"),
    [
        ("moved earlier", ["issue_refund"]),
        ("clock corrected", ["issue_refund"]),
        ("call corrected", ["lookup"]),
        ("answer corrected", None),
        ("calls withdrawn", None),
    ],
)
def test_a_corrected_export_counts_and_leaves_nothing_behind(built, run_id, tools):
    assert (built.runs[run_id]["tools"], built.runs[run_id]["final_output"]) == (tools, "Hello")
    assert run_id not in built.superseded


def test_a_correction_in_a_later_file_counts_though_its_times_moved_earlier(built):
    assert built.runs["moved earlier elsewhere"]["tools"] == ["issue_refund"]


@pytest.mark.parametrize(
    ("run_id", "status"),
    [
        ("alone", "ok"),
        ("skewed run", "ok"),
        (trace_id("skew"), "ok"),
        (trace_id("backwards"), "malformed"),
    ],
)
def test_outcomes_alone_or_a_little_skew_is_no_broken_trace(built, run_id, status):
    assert built.runs[run_id]["trace_status"] == status
