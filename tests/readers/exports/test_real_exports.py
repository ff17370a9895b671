"""Files that the real tools wrote, against what is known to be in them."""

import json
from collections import Counter

import pytest

from evalhouse.core.records import Feedback, Judgment, Label, Rejection
from tests.readers.exports.reading import (
    documents,
    format_of,
    of_kind,
    read_file,
    runs_of,
)

OWN_FOLDERS = ("openai-agents", "langsmith", "mlflow", "inspect")


@pytest.mark.parametrize(
    "name",
    [
        "openai-agents-chat/traces.jsonl",
        "openai-agents-responses/traces.jsonl",
        "langsmith-langchain/runs.jsonl",
        "langsmith-langchain/batches.jsonl",
        "langsmith-traceable/runs.jsonl",
        "langsmith-traceable/batches.jsonl",
        "mlflow/traces.jsonl",
        "inspect-ai/support.json",
        "inspect-ai/support.eval",
    ],
)
def test_every_sdk_gives_the_scripted_runs(sdk_exports, name):
    path = sdk_exports / name
    records = read_file(path)
    found = {}
    for spans in runs_of(records):
        root = next(span for span in spans if span.parent_span_id is None)
        models = of_kind(spans, "model")
        answers = [span.answer for span in spans if span.answer]
        answers += [message.content for message in models[-1].output_messages]
        calls = [
            {"name": span.name, "arguments": json.loads(span.input), "status": span.status}
            for span in of_kind(spans, "tool")
        ]
        task_id = root.attributes["task_id"]
        assert (root.attributes["agent_version"], root.attributes["prompt_version"]) == ("v1", "p1")
        assert sum(span.cache_read_tokens for span in models) == 64 * (len(models) - 1)
        found[task_id] = {
            "tool_calls": sorted(calls, key=str) if task_id == "parallel" else calls,
            "final_answer": answers[0] if answers else None,
            "model_calls": len(models),
            "input_tokens": sum(span.input_tokens for span in models),
            "output_tokens": sum(span.output_tokens for span in models),
        }

    assert found == json.loads((path.parent / "expected.json").read_text())["scenarios"]
    assert not [record for record in records if isinstance(record, Rejection)]
    assert "LANGSMITH_" not in str([getattr(record, "attributes", None) for record in records])


def test_other_formats_are_left_to_their_own_readers(sdk_exports):
    others = [
        path
        for path in sdk_exports.glob("*/*.json*")
        if not path.parent.name.startswith(OWN_FOLDERS) and "score" not in path.name
    ]
    assert len(others) > 20
    for path in others:
        assert format_of(json.dumps(documents(path)[0])) is None, path


@pytest.mark.parametrize("folder", ["langfuse-v3", "langfuse-v5"])
def test_thumbs_sent_through_the_langfuse_sdk_are_feedback(sdk_exports, folder):
    records = read_file(sdk_exports / folder / "score-requests.jsonl")

    assert [(type(r), r.signal, r.value, r.text) for r in records] == [
        (Feedback, "user_feedback", 1.0, "thumbs"),
        (Feedback, "user_feedback", 0.0, "thumbs"),
    ]
    assert all(record.created_at.year == 2027 for record in records)


def test_mlflow_assessments_by_people_are_labels(sdk_exports):
    records = read_file(sdk_exports / "mlflow" / "traces.jsonl")
    tasks = {spans[0].trace_id: spans[0].attributes for spans in runs_of(records)}
    labels = [record for record in records if isinstance(record, Label)]

    assert [(r.criterion, r.score, r.reviewer) for r in labels] == [
        ("correct", 1.0, "reviewer-1"),
        ("correct", 0.0, "reviewer-1"),
    ]
    assert tasks[labels[0].run_id]["expectations.expected_answer"].startswith("Order A100")


@pytest.mark.parametrize(
    ("stem", "observations", "tools", "scores", "answer"),
    [
        ("openai-agents", 5, {"get_weather": 1}, 2, "The weather in Tokyo"),
        ("google-adk", 5, {"say_hello": 1}, 2, "Hello Langfuse"),
        (
            "pydantic-ai",
            12,
            {f"get_{kind}_suggestion": 1 for kind in ("dad_joke", "one_liner", "pun")},
            0,
            "Why do programmers",
        ),
        ("claude-agent", 7, {"mcp__weather__get_weather": 2}, 3, "Great!"),
        ("vercel-aisdk", 3, {"getWeather": 1}, 2, None),
        ("microsoft-agent", 4, {"get_weather": 1}, 3, "Current conditions"),
        ("langgraph", 9, {"Web-Search": 1}, 2, "The search for"),
    ],
)
def test_public_langfuse_traces(public_data, stem, observations, tools, scores, answer):
    (path,) = (public_data / "formats" / "langfuse").glob(f"{stem}*.json")
    records = read_file(path)
    (spans,) = runs_of(records)
    written = [message for span in spans for message in span.output_messages]
    requests = {(c.call_id, c.name): c for message in written for c in message.tool_calls}
    answers = [span.answer for span in spans if span.answer and not span.parent_span_id]
    found = answers[0] if answers else written[-1].content

    assert len(spans) == observations + 1
    assert {span.status for span in spans} == {"ok"}
    assert Counter(span.name for span in of_kind(spans, "tool")) == tools
    assert Counter(name for _, name in requests) == tools
    for span in of_kind(spans, "tool"):
        if span.input.startswith("{"):
            assert span.input in {request.arguments for request in requests.values()}
    assert [type(record) for record in records if record not in spans] == [Judgment] * scores
    assert found.startswith(answer) if answer else found is None


@pytest.mark.parametrize(
    ("stem", "span_count", "tools", "tokens"),
    [
        ("tr-f08", 21, {"calculator": 1, "knowledge_lookup": 4}, (3310, 315)),
        ("tr-006", 23, {"calculator": 3, "knowledge_lookup": 3}, (5160, 419)),
        ("tr-6c8", 38, {"calculator": 14, "knowledge_lookup": 7}, (7834, 1111)),
    ],
)
def test_public_mlflow_traces(public_data, stem, span_count, tools, tokens):
    (path,) = (public_data / "formats" / "clear").glob(f"{stem}*.json")
    (spans,) = runs_of(read_file(path))
    models = of_kind(spans, "model")
    requests = [c.name for span in models for m in span.output_messages for c in m.tool_calls]
    recorded = [span["attributes"] for span in documents(path)[0]["data"]["spans"]]
    costs = [json.loads(each["mlflow.llm.cost"]) for each in recorded if "mlflow.llm.cost" in each]

    assert len(spans) == span_count
    assert Counter(span.name for span in of_kind(spans, "tool")) == Counter(requests) == tools
    assert (sum(s.input_tokens for s in models), sum(s.output_tokens for s in models)) == tokens
    assert sum(span.cost_usd for span in models) == pytest.approx(
        sum(cost["input_cost"] + cost["output_cost"] for cost in costs)
    )
    assert spans[0].answer == json.loads(recorded[0]["mlflow.spanOutputs"])["answer"]


@pytest.mark.parametrize(
    ("stem", "run_count", "tool_count", "message_count", "scorer", "accuracy"),
    [
        ("2025-05", 3, 0, 9, "match", 2 / 3),
        ("2025-02", 10, 0, 30, "match", 0.8),
        ("log_message", 1, 5, 12, "closeness_log", 0),
    ],
)
def test_public_inspect_logs(
    public_data, stem, run_count, tool_count, message_count, scorer, accuracy
):
    (path,) = (public_data / "formats" / "inspect_ai").glob(f"{stem}*")
    runs = read_file(path)
    last_calls = [of_kind(run.spans, "model")[-1] for run in runs]
    messages = [m for span in last_calls for m in span.input_messages + span.output_messages]
    scores = [run.spans[0].attributes[f"outcomes.{scorer}"] for run in runs]

    assert len({run.run_id for run in runs}) == run_count
    assert sum(len(of_kind(run.spans, "tool")) for run in runs) == tool_count
    assert len(messages) == message_count
    assert "attachment://" not in str(runs)
    assert sum(scores) / run_count == pytest.approx(accuracy)
