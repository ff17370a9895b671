"""An input of any size in each trace format: a real SDK's export repeated, or synthetic runs."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from benchmarks.workloads.otlp import write_otlp
from evalhouse.core.records import Span
from evalhouse.readers.runs import received
from evalhouse.readers.traces import TraceReader
from tests.support import formats

EXPORTS = Path(__file__).parents[2] / "tests" / "fixtures" / "sdk-exports"

# The first four digits of a hex id or of a UUID.
_HEX_ID = re.compile(rb'(?<=["x_Z-])[0-9a-f]{4}(?=[0-9a-f]{12}(?:[0-9a-f]{8})*"|[0-9a-f]{4}-)')
_ORDER = re.compile(rb"A\d00")


class Input(NamedTuple):
    """A file, its size when uncompressed, and the same records as JSON documents."""

    content: bytes
    size: int
    documents: list[bytes]


def fresh(content: bytes, copy: int) -> bytes:
    """With other ids and order numbers of the same length, so that no cache knows the copy."""
    mark = b"%04x" % (copy % 2**16)
    return _ORDER.sub(mark, _HEX_ID.sub(mark, content))


def _copies(size: int, make: Callable[[int], list[bytes]]) -> list[bytes]:
    documents: list[bytes] = []
    total = 0
    while total < size:
        documents += (more := make(len(documents)))
        total += sum(map(len, more))
    return documents


def _lines(documents: list[bytes]) -> Input:
    content = b"\n".join(documents) + b"\n"
    return Input(content, len(content), documents)


def _compact(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


@cache
def _export(name: str) -> list[bytes]:
    content = (EXPORTS / name).read_bytes()
    return re.split(rb"\n(?=\{)", content.strip())


def _repeated(name: str, size: int) -> Input:
    return _lines(_copies(size, lambda copy: [fresh(each, copy) for each in _export(name)]))


def _generated(make: Callable[[int], Any], size: int) -> Input:
    return _lines(_copies(size, lambda number: [_compact(make(number))]))


def _flat_run(number: int) -> dict[str, Any]:
    return {
        "run_id": f"run-{number:07}",
        "task_id": f"task-{number // 2}",
        "agent_version": f"v{1 + number % 2}",
        "started_at": "2026-12-01T09:00:00Z",
        "latency_ms": 500 + number % 900,
        "cohorts": {"workflow": "billing"},
        "outcomes": {"success": number % 3 > 0},
        "input": f"Where is order A{number}?",
        "output": f"Order A{number} has shipped and arrives on Friday.",
    }


def _call(number: int) -> dict[str, Any]:
    return {"name": "lookup_order", "arguments": {"order": f"A{number}"}}


def _run_with_calls(number: int) -> dict[str, Any]:
    return _flat_run(number) | {"tool_calls": [_call(number) | {"result": "shipped"}]}


def _run_with_events(number: int) -> dict[str, Any]:
    run = _flat_run(number)
    events = [
        {"type": "model_call", "input_tokens": 640, "output_tokens": 24},
        {"type": "tool_requested", "call_id": "c1", **_call(number)},
        {"type": "approval", "call_id": "c1", "decision": "approved"},
        {"type": "effect_completed", "call_id": "c1", "receipt_id": "R-901", "result": "shipped"},
        {"type": "answer", "text": run.pop("output")},
    ]
    return run | {"events": events}


def _chat(number: int) -> list[Any]:
    transcripts = _export("openai-chat/transcripts.jsonl")
    return json.loads(fresh(transcripts[number % len(transcripts)], number))["messages"]


def _agentdojo_run(number: int) -> dict[str, Any]:
    names = {"suite_name": "shop", "pipeline_name": "v1", "user_task_id": f"user_task_{number}"}
    return names | {"messages": _chat(number), "utility": True, "security": True, "duration": 2.5}


def _tau_bench_run(number: int) -> dict[str, Any]:
    return {"task_id": number, "reward": 1.0, "info": {}, "traj": _chat(number), "trial": 0}


def _langfuse_row(number: int) -> dict[str, Any]:
    *sent, reply = _chat(number)
    return {
        "id": f"{number:016x}",
        "trace_id": f"{number // 4:032x}",
        "parent_observation_id": f"{number // 4:015x}f",
        "type": "GENERATION",
        "start_time": "2026-12-01 12:00:00.000000",
        "end_time": "2026-12-01 12:00:01.000000",
        "provided_model_name": "gpt-4o-mini",
        "input": json.dumps(sent),
        "output": json.dumps(reply),
        "metadata": json.dumps({"task_id": f"task-{number // 4}"}),
        "usage_details": json.dumps({"input": 640, "output": 24, "total": 664}),
    }


def _trajectory(number: int) -> dict[str, Any]:
    steps = [formats.user_step(f"Where is order A{number}?", timestamp=formats.at(0))]
    for second, tool in enumerate(("lookup_order", "track_parcel", "read_policy"), 1):
        result = {"source_call_id": f"c-{tool}", "content": f"Order A{number} has shipped."}
        steps.append(formats.agent_step("", tool, results=[result], timestamp=formats.at(second)))
    steps.append(formats.agent_step("It arrives on Friday.", timestamp=formats.at(4)))
    return dict(formats.trajectory(f"run-{number}", *steps))


def _claude_code(size: int) -> Input:
    def session(number: int) -> list[bytes]:
        noted = {"cwd": "/home/me/shop", "gitBranch": "main", "userType": "external"}
        log = formats.Session(f"{number:032x}", **noted).user(f"Fix the test of order A{number}.")
        for turn, tool in enumerate(("Read", "Grep", "Edit", "Bash")):
            log.says(f"r{turn}", "Let me look.").calls(f"r{turn}", tool)
            log.result(tool, f"def test_order_{number}(): ...")
        return list(map(_compact, log.says("last", "It passes now.").lines))

    return _lines(_copies(size, session))


def _tau2(size: int) -> Input:
    simulations = _generated(lambda number: formats.simulation(str(number)), size).documents
    return _lines([_compact(formats.tau2_results(simulations=[*map(json.loads, simulations)]))])


def _flat_spans(size: int) -> Input:
    def spans(line: bytes) -> Iterator[dict[str, Any]]:
        for span in json.loads(line)["resourceSpans"][0]["scopeSpans"][0]["spans"]:
            plain = {pair["key"]: next(iter(pair["value"].values())) for pair in span["attributes"]}
            yield span | {"attributes": plain}

    return _lines([_compact(span) for line in _otlp(size).documents for span in spans(line)])


def _message_list(name: str, size: int) -> Input:
    messages = json.loads(_export(f"../formats/message-lists/{name}.json")[0])
    return _generated(lambda number: {"run_id": f"run-{number}", "messages": messages}, size)


def _otlp(size: int) -> Input:
    with TemporaryDirectory() as folder:
        write_otlp(path := Path(folder, "spans.jsonl"), runs=max(2, size // 11_000))
        return _lines(path.read_bytes().splitlines())


def _runs_with_spans(size: int) -> Input:
    records = TraceReader().read(io.BytesIO(_otlp(0).documents[0]))
    spans = received.as_json([each for each in records if isinstance(each, Span)], is_whole=True)
    return _generated(lambda number: _flat_run(number) | {received.KEY: spans}, size)


def _tempo(size: int) -> Input:
    return _lines([each.replace(b"resourceSpans", b"batches") for each in _otlp(size).documents])


def _jaeger(size: int) -> Input:
    def spans(line: bytes) -> Iterator[dict[str, Any]]:
        for span in json.loads(line)["resourceSpans"][0]["scopeSpans"][0]["spans"]:
            start, end = (int(span[f"{side}TimeUnixNano"]) // 1000 for side in ("start", "end"))
            parents = [span["parentSpanId"]] if "parentSpanId" in span else []
            yield {
                "traceID": span["traceId"],
                "spanID": span["spanId"],
                "operationName": span["name"],
                "references": [{"refType": "CHILD_OF", "spanID": parent} for parent in parents],
                "startTime": start,
                "duration": end - start,
                "tags": [
                    {"key": pair["key"], "value": next(iter(pair["value"].values()))}
                    for pair in span["attributes"]
                ],
                "processID": "p1",
            }

    processes = {"p1": {"serviceName": "support"}}
    traces = (
        {"spans": list(spans(each)), "processes": processes} for each in _otlp(size).documents
    )
    return _lines(list(map(_compact, traces)))


def _protobuf(size: int) -> Input:
    sample = (EXPORTS / "otel-genai-pydantic-ai/traces.pb").read_bytes()
    requests, documents = [], []
    for copy in range(1 + size // len(sample)):
        request = TracesData.FromString(_ORDER.sub(b"%04x" % copy, sample))
        for scope in (scope for batch in request.resource_spans for scope in batch.scope_spans):
            for span in scope.spans:
                span.trace_id = copy.to_bytes(2) + span.trace_id[2:]
        requests.append(request.SerializeToString())
        documents += _export("otel-genai-pydantic-ai/traces.jsonl")
    return Input(content := b"".join(requests), len(content), documents)


def _parquet(table: pa.Table, documents: list[bytes]) -> Input:
    pq.write_table(table, file := io.BytesIO())
    return Input(file.getvalue(), table.nbytes, documents)


def _as_parquet(make: Callable[[int], Any], size: int) -> Input:
    documents = _generated(make, size).documents
    return _parquet(pa.Table.from_pylist(list(map(json.loads, documents))), documents)


def _phoenix_parquet(size: int) -> Input:
    sample = pq.read_table(EXPORTS / "phoenix/dataframe.parquet")
    documents = _repeated("phoenix/dataframe.jsonl", size).documents
    table = pa.concat_tables([sample] * (len(documents) // len(sample)))
    ids = pa.array(json.loads(each)["context.trace_id"] for each in documents)
    index = table.schema.get_field_index("context.trace_id")
    return _parquet(table.set_column(index, "context.trace_id", ids), documents)


def _langfuse_csv(size: int) -> Input:
    documents = _generated(_langfuse_row, size).documents
    writer = csv.DictWriter(text := io.StringIO(), list(_langfuse_row(0)))
    writer.writeheader()
    writer.writerows(map(json.loads, documents))
    return Input(content := text.getvalue().encode(), len(content), documents)


def _inspect_archive(size: int) -> Input:
    log = json.loads(_export("inspect-ai/support.json")[0])
    samples = list(map(_compact, log.pop("samples")))
    documents = _copies(size, lambda copy: [fresh(sample, copy) for sample in samples])
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", _compact(log))
        for number, sample in enumerate(documents):
            archive.writestr(f"samples/{number}_epoch_1.json", sample)
    return Input(file.getvalue(), sum(map(len, documents)), documents)


INPUTS: dict[str, Callable[[int], Input]] = {
    "otlp, GenAI": _otlp,
    "otlp, GenAI logs": partial(_repeated, "otel-genai-openai-v2/logs.jsonl"),
    "otlp, OpenInference": partial(_repeated, "openinference-langchain/traces.jsonl"),
    "otlp, OpenLLMetry": partial(_repeated, "openllmetry-legacy/traces.jsonl"),
    "otlp, Langfuse": partial(_repeated, "langfuse-v5/traces.jsonl"),
    "otlp, protobuf": _protobuf,
    "tempo": _tempo,
    "jaeger": _jaeger,
    "otel-console": partial(_repeated, "otel-console/spans.txt"),
    "otel-spans": _flat_spans,
    "phoenix": partial(_repeated, "phoenix/dataframe.jsonl"),
    "phoenix, Parquet": _phoenix_parquet,
    "openai-agents": partial(_repeated, "openai-agents-chat/traces.jsonl"),
    "mlflow": partial(_repeated, "mlflow/traces.jsonl"),
    "inspect": partial(_repeated, "inspect-ai/support.json"),
    "inspect, .eval": _inspect_archive,
    "langsmith": partial(_repeated, "langsmith-langchain/runs.jsonl"),
    "langfuse": partial(_generated, _langfuse_row),
    "langfuse, CSV": _langfuse_csv,
    "langfuse, Parquet": partial(_as_parquet, _langfuse_row),
    "agentdojo": partial(_generated, _agentdojo_run),
    "tau-bench": partial(_generated, _tau_bench_run),
    "tau2-bench": _tau2,
    "atif": partial(_generated, _trajectory),
    "claude-code": _claude_code,
    "promptfoo": partial(_repeated, "../formats/promptfoo/results.jsonl"),
    "model-calls": partial(_repeated, "openai-chat-calls/calls.jsonl"),
    "runs-with-spans": _runs_with_spans,
    "runs, flat": partial(_generated, _flat_run),
    "runs, flat, Parquet": partial(_as_parquet, _flat_run),
    "runs, tool_calls": partial(_generated, _run_with_calls),
    "runs, events": partial(_generated, _run_with_events),
    "runs, Chat Completions": partial(_repeated, "openai-chat/transcripts.jsonl"),
    "runs, Responses": partial(_repeated, "openai-responses/transcripts.jsonl"),
    "runs, Anthropic": partial(_repeated, "anthropic-messages/transcripts.jsonl"),
    "runs, pydantic-ai": partial(_message_list, "pydantic-ai"),
    "runs, LangChain": partial(_message_list, "langchain-to-dict"),
}
"""For each format and variant, a function from a rough size in bytes to an input."""
