import json
from collections import Counter, defaultdict

import pytest
from msgspec.structs import replace

from benchmarks.workloads.otlp import write_otlp
from evalhouse.core.records import Span
from tests.readers.spans.building import read_file

EXPORTS = [
    "otel-genai-pydantic-ai/traces.jsonl",
    "otel-genai-pydantic-ai/traces.pb",
    "otel-genai-pydantic-ai/traces-framed.pb",
    "otel-console/spans.txt",
    "openinference-openai-agents/traces.jsonl",
    "openinference-langchain/traces.jsonl",
    "openinference-double-instrumented/traces.jsonl",
    "openllmetry/traces.jsonl",
    "openllmetry-legacy/traces.jsonl",
    "langfuse-v3/traces.jsonl",
    "langfuse-v5/traces.jsonl",
    "phoenix/dataframe.jsonl",
    "phoenix/dataframe.parquet",
    "phoenix/spans.json",
]


def runs_by_task(spans):
    runs = defaultdict(list)
    for span in sorted(spans, key=lambda span: span.started_ns):
        runs[span.trace_id].append(span)
    return {attributes_of(run)["task_id"]: run for run in runs.values()}


def attributes_of(run):
    return {key: value for span in run for key, value in (span.attributes or {}).items()}


def innermost_models(spans):
    by_id = {span.span_id: span for span in spans}
    models = [span for span in spans if span.kind == "model"]
    outer = set()
    for span in models:
        while span := by_id.get(span.parent_span_id):
            outer.add(span.span_id)
    return [span for span in models if span.span_id not in outer]


def scenarios(folder):
    return json.loads((folder / "expected.json").read_text(encoding="utf-8"))["scenarios"]


def assert_conversation(models, expected):
    requests = [call for span in models for out in span.output_messages for call in out.tool_calls]
    assert [(call.name, json.loads(call.arguments)) for call in requests] == [
        (call["name"], call["arguments"]) for call in expected["tool_calls"]
    ]
    assert models[-1].output_messages[-1].content == expected["final_answer"]
    history = models[-1].input_messages
    assert [message.role for message in history[:2]] == ["system", "user"]
    assert [call for message in history for call in message.tool_calls] == requests
    results = [message for message in history if message.role == "tool"]
    assert sorted(result.tool_call_id for result in results) == sorted(c.call_id for c in requests)
    assert all(result.content for result in results)


@pytest.mark.parametrize("name", EXPORTS)
def test_an_sdk_export_holds_what_the_script_did(sdk_exports, name):
    runs = runs_by_task(read_file(sdk_exports / name))
    expectations = scenarios((sdk_exports / name).parent)
    assert runs.keys() == expectations.keys()
    for task, expected in expectations.items():
        run = runs[task]
        models = innermost_models(run)
        assert len(models) == expected["model_calls"]
        assert sum(span.input_tokens for span in models) == expected["input_tokens"]
        assert sum(span.output_tokens for span in models) == expected["output_tokens"]
        assert sum(span.cache_read_tokens or 0 for span in models) == 64 * (len(models) - 1)
        assert {(s.model, s.reasoning_tokens) for s in models} == {("gpt-4o-mini-2024-07-18", 5)}
        assert_conversation(models, expected)
        assert {span.answer for span in run} <= {None, expected["final_answer"]}
        assert attributes_of(run).items() >= {("agent_version", "v1"), ("prompt_version", "p1")}

        tools = [span for span in run if span.kind == "tool"]
        assert Counter((span.name, span.status) for span in tools) == Counter(
            (call["name"], call["status"]) for call in expected["tool_calls"]
        )
        arguments = [call["arguments"] for call in expected["tool_calls"]]
        bare = [value for each in arguments for value in each.values()]
        results = {message.content for message in models[-1].input_messages}
        for span in tools:
            assert json.loads(span.input) in (
                bare + arguments if "langchain" in name else arguments
            )
            assert span.output in results if span.status == "ok" else span.error


@pytest.mark.parametrize("name", EXPORTS)
def test_no_attribute_keeps_a_copy_of_the_conversation(sdk_exports, name):
    run = runs_by_task(read_file(sdk_exports / name))["ok"]
    assert "A100" not in json.dumps([span.attributes for span in run if span.kind != "agent"])
    assert "shipped" not in json.dumps([span.attributes for span in run])


def test_log_records_complete_their_model_spans(sdk_exports):
    folder = sdk_exports / "otel-genai-openai-v2"
    spans = {span.span_id: span for span in read_file(folder / "traces.jsonl")}
    assert not any(span.input_messages or span.output_messages for span in spans.values())
    for fragment in sorted(read_file(folder / "logs.jsonl"), key=lambda span: span.part):
        spans[fragment.span_id].input_messages += fragment.input_messages
        spans[fragment.span_id].output_messages += fragment.output_messages
    runs = runs_by_task(spans.values())
    for task, expected in scenarios(folder).items():
        assert_conversation(innermost_models(runs[task]), expected)


@pytest.mark.parametrize("name", ["traces.pb", "traces-framed.pb"])
def test_protobuf_gives_the_same_spans_as_json(sdk_exports, name):
    folder = sdk_exports / "otel-genai-pydantic-ai"
    assert read_file(folder / name) == read_file(folder / "traces.jsonl")


@pytest.mark.parametrize("name", ["dataframe.jsonl", "dataframe.parquet", "spans.json"])
def test_phoenix_gives_back_the_spans_that_it_was_sent(sdk_exports, name):
    def comparable(path):
        return {
            span.span_id: replace(
                span,
                attributes=None,
                resource=None,
                started_ns=span.started_ns // 10**8,
                ended_ns=span.ended_ns // 10**8,
            )
            for span in read_file(path)
        }

    sent = comparable(sdk_exports / "openinference-openai-agents" / "traces.jsonl")
    assert comparable(sdk_exports / "phoenix" / name) == sent


@pytest.mark.parametrize("name", ["helm", "helm_3", "k8s", "tempo_export_with_batches"])
def test_a_public_jaeger_or_tempo_export_gives_its_stated_counts(public_data, name):
    path = f"formats/agentevals/{name}.json"
    answers = json.loads((public_data / "expected.json").read_text(encoding="utf-8"))
    expected = answers["formats"][path]
    spans = read_file(public_data / path)
    models = innermost_models(spans)
    assert len(spans) == expected["spans"]
    assert sum(span.parent_span_id is None for span in spans) == expected["root_spans"]
    assert Counter(span.name for span in spans if span.kind == "tool") == expected["tool_calls"]
    assert len(models) == expected["llm_calls"]
    assert sum(span.input_tokens for span in models) == expected["input_tokens"]
    assert sum(span.output_tokens for span in models) == expected["output_tokens"]
    assert all(span.input_messages and span.output_messages for span in models)


def test_the_example_of_the_otlp_specification_is_read(public_data):
    (span,) = read_file(public_data / "formats/opentelemetry-proto/trace.json")
    assert span.trace_id.islower()
    assert span.ended_ns - span.started_ns == 10**9


def test_the_benchmark_workload_is_seeded_and_pairs_its_versions(tmp_path):
    span_count = write_otlp(tmp_path / "a.jsonl", 42)
    write_otlp(tmp_path / "b.jsonl", 42)
    spans = read_file(tmp_path / "a.jsonl")
    assert spans == read_file(tmp_path / "b.jsonl")
    assert [type(span) for span in spans] == [Span] * span_count
    roots = [span for span in spans if span.kind == "agent"]
    assert {(root.resource["service.version"], root.attributes["task_id"]) for root in roots} == {
        (version, f"task-{task}") for version in ("v1", "v2") for task in range(21)
    }
