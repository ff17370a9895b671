import csv
import io
import json
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evalhouse.core.records import Feedback, Judgment, Label, Outcome, Rejection, Span
from tests.readers.exports.reading import read, read_bytes

NOON = datetime(2026, 12, 1, 12, tzinfo=UTC)
BLOB_ROW = {
    "id": "007",
    "trace_id": "t1",
    "parent_observation_id": "",
    "type": "GENERATION",
    "start_time": "2026-12-01 12:00:00.000000",
    "end_time": "2026-12-01 12:00:01.000000",
    "provided_model_name": "gpt-4o",
    "input": json.dumps([{"role": "user", "content": "one,\ntwo " + "x" * 200_000}]),
    "output": "1.10",
    "metadata": {"task_id": "1.10"},
    "usage_details": {"input": 100, "input_cached_tokens": 400, "output": 40, "total": 540},
    "cost_details": {"total": 0.25},
    "version": "1.10",
    "session_id": "s1",
    "prompt_version": "3",
}


def observation(**fields):
    base = {"id": "o1", "traceId": "t1", "parentObservationId": None, "type": "GENERATION"}
    return {
        **base,
        "startTime": "2026-12-01T12:00:00Z",
        "endTime": "2026-12-01T12:00:01Z",
        **fields,
    }


def score(**fields):
    base = {"id": "s1", "traceId": "t1", "name": "helpful", "value": 1, "dataType": "NUMERIC"}
    return {**base, "timestamp": "2026-12-01T12:00:00Z", **fields}


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], quoting=csv.QUOTE_ALL)
    writer.writeheader()
    for row in rows:
        writer.writerow({k: json.dumps(v) if isinstance(v, dict) else v for k, v in row.items()})
    return text.getvalue().encode("utf-8-sig")


def as_parquet(columns):
    content = io.BytesIO()
    pq.write_table(pa.table(columns), content)
    return content.getvalue()


def test_a_blob_row_is_the_same_span_as_json_csv_and_parquet():
    columns = {name: [value] for name, value in BLOB_ROW.items()}
    columns["start_time"] = [NOON]
    columns["usage_details"] = pa.array(columns["usage_details"], pa.map_(pa.string(), pa.uint64()))
    (span,) = read(BLOB_ROW)

    assert read_bytes(as_csv([BLOB_ROW])) == read_bytes(as_parquet(columns)) == [span]
    assert (span.span_id, span.parent_span_id, span.model) == ("007", None, "gpt-4o")
    assert (span.input_tokens, span.cache_read_tokens, span.cost_usd) == (500, 400, 0.25)
    assert (span.started_ns, span.output_messages[0].content) == (NOON.timestamp() * 1e9, "1.10")
    assert span.attributes == {
        "task_id": "1.10",
        "agent_version": "1.10",
        "version": "1.10",
        "conversation_id": "s1",
        "prompt_version": "3",
    }


def test_a_bad_row_costs_only_itself():
    rows = [BLOB_ROW, {**BLOB_ROW, "start_time": "soon"}, BLOB_ROW]
    records = read_bytes(as_csv(rows) + b'"cut","short"')

    assert [type(record) for record in records] == [Span, Rejection, Span, Rejection]
    assert records[1].reason.startswith("row 2: 'soon' is not a time")


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        (
            {"input": 100, "input_cache_read": 400, "output": 40, "output_reasoning": 60},
            (500, 100, 400, None, 60),
        ),
        (
            {"input": 500, "prompt_details.cache_read": 400, "output": 100, "total": 600},
            (500, 100, 400, None, None),
        ),
        (
            {"input": 5, "cache_read_input_tokens": 40, "cache_creation_input_tokens": 9},
            (54, None, 40, 9, None),
        ),
        ({"input": 0, "output": 0, "total": 0}, (None,) * 5),
    ],
)
def test_token_buckets_are_counted_once(usage, expected):
    (span,) = read(observation(usageDetails=usage, totalCost=0, costDetails={}))

    assert expected == (
        span.input_tokens,
        span.output_tokens,
        span.cache_read_tokens,
        span.cache_write_tokens,
        span.reasoning_tokens,
    )
    assert span.cost_usd is None


def test_a_trace_and_its_root_are_two_parentless_spans_even_with_one_id():
    trace = {"id": "t1", "timestamp": "2026-12-01T12:00:00Z", "release": "r7", "output": "Done."}
    detail = read({**trace, "observations": [observation(id="t1")], "scores": [score()]})
    listed = read({"data": [{**trace, "observations": ["t1"], "scores": ["s1"]}], "meta": {}})

    assert listed == detail[:1]
    assert (listed[0].answer, listed[0].attributes["agent_version"]) == ("Done.", "r7")
    assert len({span.span_id for span in detail[:2] if span.parent_span_id is None}) == 2
    assert detail[2] == Outcome("t1", "helpful", 1, NOON)


def test_an_empty_page_holds_nothing():
    assert read({"data": [], "meta": {}}) == []


def test_errors_unfinished_steps_and_retrievals():
    failed, running, event, search = read(
        {
            "data": [
                observation(
                    type="TOOL",
                    level="ERROR",
                    statusMessage="timed out",
                    input={"args": [], "kwargs": {"order": "A1"}},
                ),
                observation(endTime=None),
                observation(type="EVENT", endTime=None),
                observation(type="RETRIEVER", output=[{"metadata": {"source": "a.md"}}, {"id": 7}]),
            ]
        }
    )

    assert (failed.status, failed.error, failed.input) == ("error", "timed out", '{"order":"A1"}')
    assert (running.status, event.status) == ("open", "ok")
    assert search.doc_ids == ("a.md", "7")


def test_a_structured_answer_is_not_a_tool_call():
    call = {"type": "tool_call", "id": "c1", "name": "final_result", "arguments": {"ok": True}}
    (span,) = read(observation(output=[{"role": "assistant", "parts": [call]}]))

    assert (span.output_messages[0].content, span.output_messages[0].tool_calls) == (
        '{"ok":true}',
        (),
    )


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (
            {"source": "ANNOTATION", "authorUserId": "u1", "observationId": "o1"},
            Label("t1", "helpful", 1, "u1", NOON, "o1", step_id="o1"),
        ),
        (
            {"source": "EVAL", "dataType": "CATEGORICAL", "value": 0, "stringValue": "pass"},
            Judgment("t1", "helpful", 1, "langfuse", NOON),
        ),
        (
            {"dataType": "CATEGORICAL", "value": 3, "stringValue": "good", "configId": "c"},
            Outcome("t1", "helpful", 3, NOON),
        ),
        (
            {"source": "API", "dataType": "CATEGORICAL", "value": 0, "stringValue": "slow"},
            Feedback("t1", "helpful", None, "slow", NOON),
        ),
        (
            {
                "traceId": None,
                "name": "thumbs",
                "value": False,
                "subject": {"kind": "observation", "id": "o1", "traceId": "t2"},
            },
            Feedback("t2", "thumbs", 0, None, NOON, "o1"),
        ),
    ],
)
def test_a_score_becomes_the_record_of_its_source(fields, expected):
    assert read(score(**fields)) == [expected]


def test_scores_that_cannot_be_used_are_rejected():
    unnumbered = score(source="EVAL", dataType="CATEGORICAL", value=0, stringValue="so-so")
    records = read({"data": [score(traceId=None), unnumbered, score()]})

    assert [type(record) for record in records] == [Rejection, Rejection, Outcome]
