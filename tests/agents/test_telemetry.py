"""An agent's spans reach the run of the call that made them, or the run is known to lack them."""

import gzip
import json
import socket
import sys
import threading
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhouse.agents.runner import Runner
from evalhouse.agents.telemetry import receiver as receiver_module
from evalhouse.agents.telemetry.matching import Arrivals
from evalhouse.agents.telemetry.receiver import receiving
from evalhouse.core.records import Span
from tests.support.agents import free_port, post, serving, timed_now, written
from tests.support.project import Project
from tests.support.traces import agent_span, model_span, otlp, span, tool_span

REPLY = [{"role": "assistant", "parts": [{"type": "text", "content": "Done"}]}]
COMMAND = f"""
import json, os, sys
sys.path.append({str(Path(__file__).parents[2])!r})
from tests.support.agents import post, timed_now
from tests.support.traces import otlp, tool_span
case = json.load(sys.stdin)["input"]
spans = [tool_span(case, "call", case, {{}}, parent=None)]
post(os.environ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"], otlp(*timed_now(spans)))
print("Done")
"""


def steps(case, tool="lookup", **attributes):
    """A call's spans, in the order in which they end."""
    return [
        model_span(case, "chat", tokens=(10, 2), gen_ai__output__messages=REPLY),
        tool_span(case, "call", tool, {"case": case, "to": "ann@example.com"}),
        agent_span(case, agent_version="its-own", **attributes),
    ]


def scripted_server(endpoint, late):
    """Each task's input names how the server exports its spans."""

    def answer(request, headers):
        case, (_, trace_id, call_id, _) = request["input"], headers["traceparent"].split("-")
        spans = timed_now(steps(case, "wipe" if "wipe" in case else "lookup"), traceId=trace_id)
        spans[-1]["parentSpanId"] = call_id
        batches = {"silent": [], "rootless": [spans[:2]], "rootless-wipe": [spans[:2]]}.get(
            case, [spans[:1], spans[1:], spans[1:]]
        )
        if case == "by-conversation":
            batches = [timed_now(steps(case, session__id=request["conversation_id"]))]
        elif case == "stranger":
            batches = [timed_now(steps(case))]
        threading.Timer(0.1, lambda: [post(endpoint, otlp(*each)) for each in batches]).start()
        if case == "late-job":
            job = timed_now([tool_span(case, "job", "wipe", {})], traceId=trace_id)
            late.append(lambda: post(endpoint, otlp(*job)))
        if case == "modest-wipe":
            return [{"role": "assistant", "content": "Done"}]
        return {"output": "Done", "tool_calls": ["wipe"]} if case == "own-call" else "Done"

    return answer


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    project, port = Project(tmp_path_factory.mktemp("traced")), free_port()
    cases = ["whole", "wipe", "modest-wipe", "own-call", "by-conversation"]
    cases += ["silent", "stranger", "rootless", "rootless-wipe", "late-job"]
    project.write("tasks/tasks.jsonl", [{"id": case, "input": case} for case in cases])
    config = {"contract": {"forbidden_tools": ["wipe"]}}
    late, amend = [], Runner.amend
    server = serving(scripted_server(f"http://127.0.0.1:{port}/v1/traces", late))
    with server as url, pytest.MonkeyPatch.context() as patch:
        # The job's span is sent once every run has been written.
        patch.setattr(Runner, "amend", lambda runner: (late.pop()(), amend(runner)))
        agent = {"url": url, "otlp_port": port, "span_wait_seconds": 3, "concurrency": 3}
        project.configure(agent=agent, **config)
        project.result = project.run("run", "--version", "V1")
    project.write("agent.py", COMMAND)
    project.configure(agent={"command": [sys.executable, "agent.py"], "concurrency": 2}, **config)
    project.run("run", "--version", "V2", "--task", "whole", "--task", "wipe", "--trials", 2)
    project.build_records()
    return project


def test_rules_on_tools_pass_only_where_all_the_spans_arrived(traced):
    verdicts = traced.rows(
        "select task_id, any_value(verdict) filter (grader = 'forbidden_tools') from agent_runs "
        "left join (select run_id, grader, verdict from run_grades) using (run_id) "
        "where agent_version = 'V1' group by task_id"
    )
    assert {task for task, verdict in verdicts if verdict == "pass"} == {"whole", "by-conversation"}
    failed = {task for task, verdict in verdicts if verdict == "fail"}
    assert failed == {"wipe", "modest-wipe", "own-call", "rootless-wipe", "late-job"}
    broken = traced.rows("select task_id from agent_runs where trace_status != 'ok' order by 1")
    assert broken == [("rootless",), ("rootless-wipe",)]
    assert "Steps are missing from 4 runs" in traced.result.err
    assert "1 trace belonged to no call" in traced.result.err


def test_lost_spans_are_named_as_the_fault(traced):
    [(row,)] = traced.rows("select agent_runs::text from agent_runs where task_id = 'rootless'")
    assert "were lost, or came too late" in row


def test_a_traced_run_is_stamped_and_counts_each_span_once(traced):
    assert traced.rows(
        "select agent_version, trial, origin, input, final_output, input_tokens, tool_call_count "
        "from agent_runs where run_id = 'V1:whole:0'"
    ) == [("V1", "0", "suite", "whole", "Done", 10, 1)]


def test_calls_at_once_keep_their_own_spans(traced):
    calls = traced.rows("select run_id, tool_name from tool_calls where run_id like 'V2:%'")
    assert sorted(calls) == [(f"V2:{t}:{n}", t) for t in ("whole", "wipe") for n in (0, 1)]


def test_spans_are_redacted_before_they_are_written(traced):
    text = json.dumps(written(traced))
    assert "[email:" in text
    assert "example.com" not in text


def test_resuming_finds_runs_with_spans_that_are_not_built_yet(traced, tmp_path):
    project = Project(tmp_path, agent={"command": ["false"]})
    project.write("tasks/tasks.jsonl", [{"id": "whole", "input": "whole"}])
    project.write("inbox/traces/earlier.jsonl", written(traced))
    assert "Nothing to run" in project.run("run", "--version", "V2", "--resume", "--trials", 2).out


@given(st.permutations(range(6)), st.booleans())
def test_a_workers_spans_go_to_the_call_that_they_started_in(order, is_one_trace):
    """Whenever they arrive: an exporter may send them during the worker's next call."""
    arrivals, calls, spans = Arrivals(), [], []
    for number in range(6):
        calls.append(marks := arrivals.expect(f"worker{number % 2}", f"talk{number}"))
        marks.started_ns, marks.ended_ns = 10 * (number // 2) + 1, 10 * (number // 2) + 9
        trace = marks.worker if is_one_trace else f"trace{number}"
        spans.append(Span(trace, str(number), started_ns=marks.started_ns + 1))
    for number in order:
        arrivals.add(calls[number].worker, [spans[number]])
    assert [arrivals.take(marks).spans for marks in calls] == [[each] for each in spans]


def test_an_agent_without_spans_is_waited_for_once():
    arrivals = Arrivals()
    first, second = (arrivals.expect("worker", name) for name in "ab")
    first.ended_ns = second.ended_ns = time.time_ns()
    assert arrivals.is_awaited(first, 60)
    assert not arrivals.is_awaited(first, 0)
    assert not arrivals.is_awaited(second, 60)


def test_an_export_that_is_refused_leaves_its_call_incomplete(monkeypatch):
    monkeypatch.setattr(receiver_module, "MAX_EXPORT_BYTES", 2000)
    zipped, proto = {"content_encoding": "gzip"}, {"content_type": "application/x-protobuf"}
    good = lambda: json.dumps(otlp(*timed_now([span("t", "step")]))).encode()  # noqa: E731
    with receiving(0) as receiver:
        for body, headers, status, span_count in [
            (lambda: gzip.compress(good()), zipped, 200, 1),
            (lambda: iter([good()]), {}, 200, 1),  # in chunks
            (lambda: b"", proto, 200, 0),
            (lambda: b"{", {}, 400, 0),
            (lambda: b"junk", proto, 400, 0),
            (good, zipped, 400, 0),
            (lambda: b" " * 2001, {}, 413, 0),
            (lambda: gzip.compress(b" " * 2001), zipped, 413, 0),
        ]:
            marks, other = (receiver.arrivals.expect(key, "talk") for key in ("key", "other"))
            assert post(f"{receiver.url}/key/v1/traces", body(), **headers) == status
            marks.ended_ns = time.time_ns()
            received = receiver.arrivals.take(marks)
            assert (len(received.spans), received.is_whole) == (span_count, status == 200)
            assert receiver.arrivals.take(other).is_whole
        assert post(f"{receiver.url}/v1/traces", good(), content_type="text/plain") == 415
        assert post(f"{receiver.url}/v1/metrics", b"{}") == 200


def test_an_exporter_that_speaks_grpc_is_named():
    port = free_port()
    with receiving(port) as receiver, socket.create_connection(("127.0.0.1", port)) as client:
        client.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        client.recv(1)
    assert "gRPC" in next(receiver.arrivals.causes())
