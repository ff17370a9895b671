import io
import json

import duckdb
import msgspec
import pyarrow as pa
import pytest

from benchmarks.workloads.formats import INPUTS
from evalhouse.core.errors import BadRecordError, EvalhouseError
from evalhouse.core.records import Rejection, Run, Span
from evalhouse.readers.recognition import FORMATS, format_of
from evalhouse.readers.traces import TraceReader, UnnamedRun
from tests.readers.exports.test_langfuse import as_csv
from tests.readers.tables.test_reading import parquet, workbook
from tests.support.traces import agent_span, otlp, run

LANGFUSE_SCORE = {
    "id": "s1",
    "traceId": "r1",
    "name": "helpful",
    "value": 1,
    "dataType": "NUMERIC",
    "source": "ANNOTATION",
}
LANGSMITH_FEEDBACK = {"run_id": "r1", "key": "k", "score": 1, "feedback_source": {"type": "app"}}
ROWS = {
    "labels": {"criterion": "c", "score": 1, "reviewer": "a"},
    "judgments": {"criterion": "c", "score": 1, "judge_version": "j"},
    "feedback": {"signal": "thumbs", "score": 1},
    "outcomes": {"name": "refunded", "value": 1},
}
EXTRA_COLUMNS = [
    {},
    {"input": "Hi", "output": "Hello", "task_id": "t", "agent_version": "v1"},
    {"id": "1", "key": "k", "subject": "Refund", "source": "crm", "timestamp": "2026-12-01"},
]


def lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()


def as_parquet(*records):
    names = dict.fromkeys(name for record in records for name in record)
    return parquet(pa.table({name: [record.get(name) for record in records] for name in names}))


def read(content, format_name=None):
    return list(TraceReader(format_name).read(io.BytesIO(content)))


def knows(content):
    stream = io.BytesIO(content)
    verdict = TraceReader().knows(stream)
    assert stream.tell() == 0
    return verdict


def test_each_record_is_recognised_by_itself_and_a_rejection_has_its_line():
    bad_span = {**agent_span("b"), "spanId": ""}
    records = read(lines(run("r1"), {"what": 1}, otlp(agent_span("a"), bad_span)))

    assert [type(record) for record in records] == [Run, Rejection, Span, Rejection]
    assert (records[1].line, records[3].line) == (2, 3)
    assert "(keys: what)" in records[1].reason


def test_records_with_the_same_keys_may_be_in_different_formats():
    trace = {"object": "trace", "id": "t"}
    pages = [{"data": [trace]}, {"data": [1]}, {"data": [LANGFUSE_SCORE]}]

    assert [type(record).__name__ for record in read(lines(*pages))] == [
        "Span",
        "Rejection",
        "Label",
    ]


def test_a_named_format_reads_what_would_not_be_recognised():
    content = lines({"id": "r1", "output": "Hello"})

    assert [type(each) for each in read(content) + read(content, "runs")] == [Rejection, Run]
    with pytest.raises(EvalhouseError, match="Did you mean 'langsmith'"):
        TraceReader("langsmth")


def test_a_run_without_an_id_is_named_by_its_content_in_any_layout():
    value = run(None)
    (compact,), (indented,) = read(lines(value)), read(json.dumps([value], indent=2).encode())

    assert type(compact) is UnnamedRun
    assert compact.run_id == indented.run_id != read(lines(run(None, "t2")))[0].run_id


@pytest.mark.parametrize("name", INPUTS)
def test_every_format_is_read_without_a_rejection_and_counts_its_bytes(name):
    source, reader = INPUTS[name](1), TraceReader()
    records = list(reader.read(io.BytesIO(source.content)))

    assert records
    assert Rejection not in map(type, records)
    assert reader.bytes_read > 0.7 * source.size


def test_the_benchmark_has_an_input_of_every_format():
    assert {name.partition(",")[0] for name in INPUTS} == {each.name for each in FORMATS}
    for name in INPUTS:
        keys = msgspec.json.decode(INPUTS[name](1).documents[0], type=dict[str, msgspec.Raw])
        assert name == "inspect, .eval" or format_of(keys).name == name.partition(",")[0]


def test_runs_in_parquet_are_the_same_as_in_json():
    calls = [{"name": "find", "arguments": {"order": "A1"}}, {"name": "ask", "arguments": {"q": 1}}]
    runs = [run("r1", tool_calls=calls, cohorts={"a": "x"}), run("r2", outcomes={"success": True})]

    assert read(as_parquet(*runs)) == read(lines(*runs))


def test_a_json_column_of_parquet_is_decoded(tmp_path):
    messages = [{"role": "user", "content": "Hi"}]
    table = duckdb.sql("select 'r1' as run_id, ?::json as messages", params=[json.dumps(messages)])
    table.write_parquet(str(path := tmp_path / "runs.parquet"))

    assert read(path.read_bytes()) == read(lines({"run_id": "r1", "messages": messages}))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (as_parquet(run("r1"))[:-9], "cut off or damaged"),
        (lines(run("r1")).decode().encode("utf-16"), "UTF-16"),
        (b"\x00\x01 something else", "not in a trace format"),
        (b"Run ID;Criterion;Score;Reviewer\nr1;c;1;a\n", "Move the file to inbox/labels"),
        (workbook(labels=[["run_id"]]), "workbook.*inbox/labels"),
    ],
    ids=["parquet", "utf-16", "binary", "csv", "xlsx"],
)
def test_a_whole_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(BadRecordError, match=cause):
        read(content)


@pytest.mark.parametrize("kind", ROWS)
@pytest.mark.parametrize("extra", EXTRA_COLUMNS, ids=["plain", "like a run", "like a score"])
def test_a_row_of_a_table_is_never_a_run_or_a_tools_export(kind, extra):
    row = {"run_id": "r1", **ROWS[kind], **extra}
    for content in (lines(row), as_parquet(row)):
        (rejection,) = read(content)
        assert f"Move the file to inbox/{kind}" in rejection.reason
    for name in ("run_id", "trace_id", "traceId"):
        row = {name: "r1", **ROWS[kind], **extra}
        assert not any(map(knows, (lines(row), as_parquet(row), as_csv([row]))))


@pytest.mark.parametrize(
    "content",
    [
        lines(LANGFUSE_SCORE),
        lines({"data": [LANGFUSE_SCORE], "meta": {}}),
        lines({"batch": [{"type": "score-create", "body": LANGFUSE_SCORE}]}),
        as_csv([LANGFUSE_SCORE]),
        as_parquet(LANGFUSE_SCORE),
        json.dumps([LANGSMITH_FEEDBACK], indent=1).encode(),
    ],
    ids=["row", "page", "batch", "csv", "parquet", "langsmith"],
)
def test_a_tools_scores_are_known_among_the_tables(content):
    assert knows(content)
    assert [(label.run_id, label.score) for label in read(content)] == [("r1", 1)]


def test_a_bad_value_from_a_users_reader_costs_only_itself():
    values = [run("r1"), "text", {"run_id": object()}, run("r2")]
    records = list(TraceReader().read_with(lambda content: values, b""))

    assert [getattr(each, "run_id", None) or each.line for each in records] == ["r1", 2, 3, "r2"]
