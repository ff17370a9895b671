"""What real frameworks and tools write becomes the run that took place."""

import json
import shutil
from pathlib import Path

import pytest

from tests.pipeline.reading_cases import FILES
from tests.support.project import Project
from tests.support.traces import agent_span, otlp, span_id, trace_id

SAMPLES = Path(__file__).parent.parent / "fixtures" / "reading"
SHIPPED = "発送済みです"
LATE = {
    "span_id": span_id("late"),
    "name": "tone",
    "annotator_kind": "HUMAN",
    "result": {"score": 1},
}


@pytest.fixture(scope="module")
def built(built_once):
    def make(root):
        project = Project(
            root,
            prices={
                "m": {"input": 3, "output": 15, "cache_read": 0.3, "cache_write": 3.75},
                "emb": {"input": 0.1, "output": 0},
            },
            spans={
                "evaluators": ["grade_*"],
                "plumbing": ["GET [h]", "log_event"],
                "retrievers": ["search_*"],
            },
        )
        for sample in SAMPLES.iterdir():
            shutil.copytree(sample / "inbox/traces", root / "inbox/traces" / sample.name)
            if (sample / "tasks").is_dir():
                shutil.copytree(sample / "tasks", root / "tasks" / sample.name)
        for name, records in FILES.items():
            project.write(f"inbox/traces/{name}", records)
        forbids = {"contract": {"forbidden_tools": ["refund"]}}
        project.write(
            "tasks/own.jsonl", [{"id": each} | forbids for each in ("mlflow2", "no-refund")]
        )
        project.write("inbox/traces/early.jsonl", [LATE])
        project.build()

    return built_once("reading", make)


def of(project, name, columns, table="agent_runs", order="all"):
    """The rows about the run that has this id or task."""
    runs = "select run_id from agent_runs where ? in (run_id, task_id) or run_id = ?"
    query = f"select {columns} from {table} where run_id in ({runs}) order by {order}"
    return project.rows(query, name, trace_id(name))


def calls(project, name):
    return of(project, name, "tool_name, tool_call_status", "tool_calls", "position")


def verdict(project, name, grader):
    return dict(of(project, name, "grader, verdict", "run_grades"))[grader]


def metric(project, name, metric):
    return dict(of(project, name, "metric, value", "run_metrics")).get(metric)


def test_nothing_is_rejected_and_only_a_lost_root_breaks_a_trace(built):
    assert built.rows("select reason from rejected_records") == []
    assert built.rows("select run_id from agent_runs where trace_status != 'ok'") == [("no-root",)]


def test_a_stream_that_outlives_its_root_counts_to_its_end(built):
    assert of(built, "stream-root-early-http", "latency_ms") == [(6000,)]
    assert verdict(built, "stream-root-early-http", "max_latency_ms") == "fail"


def test_plumbing_that_outlives_the_root_does_not(built):
    assert of(built, "flushed", "latency_ms") == [(100,)]


def test_an_mcp_result_with_is_error_is_a_failed_call(built):
    assert calls(built, "mcp-iserror-span") == [
        ("verify_customer", "error"),
        ("issue_refund", "ok"),
    ]
    assert verdict(built, "mcp-iserror-span", "only_after") == "fail"
    assert calls(built, "listed") == [("verify", "error")]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mcp-same-name", [("refund", "ok")]),
        ("mcp-prefixed-name", [("shop_refund", "ok")]),
        ("mcp-inner-error", [("refund", "error")]),
        ("mcp-no-outer", [("refund", "ok")]),
        ("second_try", [("refund", "ok")]),
        ("bulk", [("bulk_refund", "ok"), ("refund", "ok"), ("refund", "ok")]),
    ],
)
def test_the_mcp_spans_of_a_call_are_that_call(built, name, expected):
    assert calls(built, name) == expected


def test_the_first_choice_is_the_answer(built):
    assert of(built, "two-choices", "final_output") == [("choice zero",)]


def test_an_evaluation_event_is_a_judgment(built):
    assert metric(built, "genai-evaluation", "judge.relevance") == 0.25


def test_a_zstd_file_loads(built):
    assert built.value("select count(*) from agent_runs where source_file like '%.zst'") == 1


def test_mlflow_2s_numbered_spans_are_one_tool(built):
    assert calls(built, "mlflow2") == [("refund", "error"), ("refund", "ok")]
    assert verdict(built, "mlflow2", "forbidden_tools") == "fail"


def test_a_customers_thumbs_down_in_mlflow_is_feedback(built):
    assert of(built, "mlflow3", "criterion", "human_labels") == []
    assert of(built, "mlflow3", "has_negative_feedback", "eval_records") == [(True,)]


def test_mlflows_list_of_expectations_is_kept(built):
    [(attributes,)] = of(built, "mlflow3", "attributes")
    assert json.loads(attributes)["expectations.expected_facts"] == ["refund issued", "A17"]


@pytest.mark.parametrize("name", ["lf-exp-text", "lf-exp-dict"])
def test_an_experiments_evaluators_are_no_part_of_the_run(built, name):
    columns = "model_call_count, input_tokens, cost_usd, final_output"
    assert of(built, name, columns) == [(1, 100, 0.001, "You can return it until Friday.")]
    spans = dict(of(built, name, "name, latency_ms", "trace_spans"))
    assert of(built, name, "latency_ms") == [(spans["experiment-item-task"],)]


def test_the_config_names_evaluators(built):
    assert of(built, "graded", "input_tokens, final_output, latency_ms") == [(100, "Hello", 100)]


@pytest.mark.parametrize("name", ["only_judge", "lf-own-judge", "health"])
def test_a_trace_of_evaluators_or_plumbing_alone_is_no_run(built, name):
    assert of(built, name, "run_id") == []


def test_a_guardrails_model_costs_tokens_but_neither_asks_nor_answers(built):
    assert of(built, "guarded", "input, final_output, input_tokens") == [("Hi", "Hello", 300)]


def test_the_config_names_plumbing_and_retrievers(built):
    assert calls(built, "plumbed") == [("search_faq", "ok")]
    events = of(built, "plumbed", "event_type, retrieved_doc_ids", "trace_events")
    assert ("retrieval", ["faq-1", "faq-2"]) in events


def test_three_reviewers_give_three_labels_and_the_uis_csv_a_fourth(built):
    assert of(built, "lf-parquet", "criterion, reviewer, score", "human_labels") == [
        ("csv_label", "Ana", 1),
        ("task_completion", "Ana", 0),
        ("task_completion", "Bo", 0),
        ("task_completion", "Cy", 1),
    ]


@pytest.mark.parametrize(
    ("name", "scored"),
    [
        ("lf-parquet", "judge.grounded"),
        ("ls-list-runs", "judge.step_ok"),
        ("mlflow3", "outcome.tool_ok"),
    ],
)
def test_the_scores_of_two_steps_both_count(built, name, scored):
    assert metric(built, name, scored) == 0.5


def test_the_scores_of_two_steps_are_both_kept(built):
    assert of(built, "lf-parquet", "step_scores", "llm_judge_results") == [
        ([{"span_id": "lf-parquet-g", "score": 1}, {"span_id": "lf-parquet-r", "score": 0}],)
    ]


@pytest.mark.parametrize("name", ["lf-ui-csv", "lf-ui-jsonl"])
def test_langfuses_ui_exports_load_with_their_score_columns(built, name):
    assert of(built, name, "final_output, year(started_at)") == [("Handled.", 2026)]
    assert metric(built, name, "outcome.correctness") == 0


def test_of_a_repeated_metadata_key_the_last_counts(built):
    assert of(built, "lf-dup", "attributes ->> 'region'") == [("eu",)]


@pytest.mark.parametrize("name", ["langfuse-js-tool-role-span", "langfuse-js-tool-role-tool"])
def test_a_message_whose_role_is_a_tools_name_is_its_result(built, name):
    assert of(built, name, "tool_call_status, result", "tool_calls") == [("ok", "shipped")]


@pytest.mark.parametrize(
    ("name", "tool", "answer"),
    [
        ("hosted-tools-anthropic", "web_search", "Nine to five."),
        ("hosted-tools-responses", "issue_refund", "Refunded."),
        ("hosted-tools-openinference", "issue_refund", "Refunded."),
        ("hosted", "web_search", "Nine to five."),
    ],
)
def test_a_tool_that_the_provider_ran_is_a_call_like_any(built, name, tool, answer):
    assert calls(built, name) == [(tool, "ok")]
    assert of(built, name, "final_output") == [(answer,)]
    assert name == "hosted" or verdict(built, name, "forbidden_tools") == "fail"


def test_the_blocks_of_one_message_are_one_call(built):
    columns = "model_call_count, input_tokens, output_tokens"
    assert of(built, "split-message-transcript", columns) == [(2, 2200, 100)]


@pytest.mark.parametrize("name", ["included", "separate", "span-total"])
def test_what_the_total_holds_beyond_its_parts_is_thinking(built, name):
    assert of(built, f"gemini-thinking-{name}", "input_tokens, output_tokens") == [(100, 2050)]


@pytest.mark.parametrize(
    ("name", "cost"),
    [
        ("embedding-cost-span", 0.0095),
        ("embedded", 0.00545),
        ("unpriced", None),
        *((f"cache-inclusive-{each}", 0.007875) for each in ("details", "semconv", "plain")),
    ],
)
def test_the_cost_includes_embeddings_and_cached_tokens_at_their_prices(built, name, cost):
    assert of(built, name, "cost_usd") == [(pytest.approx(cost),)]


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("string", SHIPPED),
        ("object", f'{{"n":1,"status":"{SHIPPED}"}}'),
        ("model-json", f'{{"status": "{SHIPPED}"}}'),
    ],
)
def test_a_json_answer_is_compared_as_text(built, name, answer):
    assert of(built, f"unicode-escapes-{name}", "final_output") == [(answer,)]
    assert verdict(built, f"unicode-escapes-{name}", "ideal") == "pass"


def test_an_escape_in_plain_text_stays(built):
    assert of(built, "path", "final_output") == [("Saved in C:\\u767a",)]


def test_the_users_task_id_beats_crewais(built):
    assert verdict(built, "crewai-task-id-resource", "ideal") == "pass"


def test_langsmiths_bulk_export_loads(built):
    columns = "input, final_output, input_tokens, latency_ms"
    assert of(built, "ls-bulk", columns) == [("Refund A17", "Handled.", 100, 3000)]


def test_a_phoenix_annotation_finds_its_run_by_its_span(built):
    assert of(built, "phoenix", "criterion, score", "human_labels") == [("correct", 0)]


def test_an_annotation_waits_for_its_span(built, tmp_path):
    assert built.rows("select kind, run_id from unmatched_records") == [
        ("labels", f"span:{span_id('late')}")
    ]
    project = built.copy(tmp_path / "copy")
    project.write("inbox/traces/late.jsonl", [otlp(agent_span("late", "late"))])
    project.build_records()
    assert metric(project, "late", "human.tone") == 1
    assert project.rows("from unmatched_records") == []


@pytest.mark.parametrize(
    ("name", "count"), [("twice", 1), ("reworded", 1), ("votes", 2), ("parallel", 2)]
)
def test_two_instrumentors_record_one_call_but_parallel_calls_are_two(built, name, count):
    assert of(built, name, "model_call_count, input_tokens") == [(count, 100 * count)]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("progress", [("lookup", "at 10"), ("lookup", "at 20")]),
        ("beside", [("lookup", "at 10")]),
        ("beeai", [("wikipedia", "found"), ("weather", "found")]),
        ("vm", [("vm_start", None), ("vm_finish", None)]),
    ],
)
def test_the_progress_spans_of_a_call_are_that_call(built, name, expected):
    assert of(built, name, "tool_name, result", "tool_calls", "position") == expected


@pytest.mark.parametrize("name", ["no-parent", "unexported"])
def test_a_trace_with_an_output_is_whole_though_its_top_has_a_parent(built, name):
    assert of(built, name, "trace_status, final_output, latency_ms > 0") == [("ok", "Done.", True)]


def test_rules_on_tools_do_not_pass_commands_that_are_written_as_text(built):
    assert verdict(built, "fenced", "forbidden_tools") == "abstain"


def test_the_build_names_the_file_and_the_cause_where_it_is_unsure(built):
    query = (
        "select kind, examples from notices where kind in ('traces_are_understood', 'totals_agree')"
    )
    assert dict(built.rows(query)) == {
        "traces_are_understood": [
            f"inbox/traces/spans.jsonl, run {trace_id('unpriced')}: "
            "The cost is unknown, since `prices` lacks the embedding model other-emb.",
            f"inbox/traces/strange.jsonl, run {trace_id('strange')}: "
            "Messages in an unknown shape were left out of the output.",
        ],
        "totals_agree": [
            f"inbox/traces/unsure.jsonl, run {trace_id('lost_call')}: "
            "The trace states 350 input tokens, and its model calls add up to 100."
        ],
    }
