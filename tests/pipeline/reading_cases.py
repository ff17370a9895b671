"""Traces as frameworks really write them, each of which is easy to read wrongly."""

import json

from tests.support.traces import agent_span, model_span, otlp, run, span, tool_span

FAILED = {"content": [{"type": "text", "text": "No such customer"}], "isError": True}


def says(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def chat(
    trace, name, parent="agent", at=(1, 9), asked="Hi", said="Hello", tokens=(100, 10), **more
):
    return model_span(
        trace,
        name,
        parent,
        at,
        tokens,
        **{
            "gen_ai__request__model": "m",
            "gen_ai__input__messages": [says("user", asked)],
            "gen_ai__output__messages": [says("assistant", said)],
        }
        | more,
    )


def named(name, built):
    return built | {"name": name}


def openinference(trace, name, kind, parent="agent", at=(1, 2), **more):
    return span(trace, name, parent, at, openinference__span__kind=kind, **more)


def mcp(trace, name, tool, parent, at, **more):
    return tool_span(trace, name, tool, {}, parent, at, mcp__method__name="tools/call", **more)


def progress(trace, start, tool):
    """One call, as a framework's events. Only the last but one has its result."""
    events = {
        "toolStart": {},
        "start": {},
        "success": {"output__value": f"at {start}"},
        "finish": {},
    }
    return [
        named(
            f"{tool}.{event}",
            openinference(trace, f"e{at}", "TOOL", at=(at, at + 1), tool__name=tool, **more),
        )
        for at, (event, more) in enumerate(events.items(), start)
    ]


def embedding(trace, name, model, parent="agent"):
    return span(
        trace,
        name,
        parent,
        gen_ai__operation__name="embeddings",
        gen_ai__request__model=model,
        gen_ai__usage__input_tokens=50_000,
    )


def branches(trace):
    return [
        agent_span(trace),
        span(trace, "a", "agent", (1, 50)),
        span(trace, "b", "agent", (1, 50)),
    ]


DOCUMENTS = json.dumps({"results": [{"id": "faq-1"}, {"id": "faq-2"}]})
HOSTED = [
    {"type": "server_tool_call", "id": "s", "name": "web_search", "server_tool_call": {"q": "x"}},
    {"type": "server_tool_call_response", "id": "s", "server_tool_call_response": "found"},
    {"type": "text", "content": "Nine to five."},
]
SPANS = [
    *branches("twice"),
    named("ChatOpenAI", chat("twice", "m1", "a", (2, 40), tokens=None)),
    named("ChatCompletion", chat("twice", "m2", "b", (3, 41))),
    *branches("reworded"),
    named("ChatOpenAI", chat("reworded", "m1", "a", (2, 40), asked="user: Hi")),
    named("ChatCompletion", chat("reworded", "m2", "b", (3, 39))),
    *branches("votes"),
    named("chat", chat("votes", "m1", "a", (2, 40))),
    named("chat", chat("votes", "m2", "b", (3, 39))),
    *branches("parallel"),
    chat("parallel", "m1", "a", (2, 40), "Title?", "Refunds"),
    chat("parallel", "m2", "b", (3, 39)),
    agent_span("progress"),
    *progress("progress", 10, "lookup"),
    *progress("progress", 20, "lookup"),
    agent_span("beside"),
    *progress("beside", 10, "lookup")[1:],
    named("lookup", tool_span("beside", "t", "lookup", {"n": 1}, at=(9, 15))),
    agent_span("vm"),
    named("vm.start", tool_span("vm", "t1", "vm_start", {})),
    named("vm.finish", tool_span("vm", "t2", "vm_finish", {}, at=(5, 6))),
    agent_span("bulk"),
    tool_span("bulk", "t", "bulk_refund", {}, at=(1, 9)),
    mcp("bulk", "c1", "refund", "t", (2, 3)),
    mcp("bulk", "c2", "refund", "t", (4, 5)),
    agent_span("second_try"),
    tool_span("second_try", "t", "refund", {}, at=(1, 9)),
    mcp("second_try", "c1", "refund", "t", (2, 3), error="timeout"),
    mcp("second_try", "c2", "refund", "t", (4, 5)),
    agent_span("guarded"),
    openinference("guarded", "g1", "GUARDRAIL", at=(1, 4)),
    chat("guarded", "m0", "g1", (2, 3), "Is this safe?", "SAFE"),
    chat("guarded", "m1", at=(5, 9)),
    openinference("guarded", "g2", "GUARDRAIL", at=(10, 14)),
    chat("guarded", "m2", "g2", (11, 13), "Is this polite?", "POLITE"),
    agent_span("graded", at=(0, 900)),
    chat("graded", "m1", at=(1, 90)),
    span("graded", "grade_1", "agent", (100, 900)),
    chat("graded", "m2", "grade_1", (110, 890), "Grade it", "CORRECT", (900, 90)),
    openinference("only_judge", "agent", "EVALUATOR", None),
    chat("only_judge", "m1"),
    span("health", "GET [h]"),
    span("health", "db", "GET [h]"),
    agent_span("plumbed"),
    tool_span("plumbed", "t1", "log_event", {}),
    tool_span("plumbed", "t2", "search_faq", {}, at=(5, 6), gen_ai__tool__call__result=DOCUMENTS),
    chat("plumbed", "m1", at=(7, 9)),
    agent_span("flushed"),
    chat("flushed", "m1"),
    span("flushed", "flush", "agent", (90, 5000)),
    agent_span("hosted"),
    chat("hosted", "m1", gen_ai__output__messages=[{"role": "assistant", "parts": HOSTED}]),
    agent_span("embedded"),
    embedding("embedded", "outer", "emb"),
    embedding("embedded", "inner", "emb", "outer"),
    chat("embedded", "m1", at=(3, 9)),
    agent_span("unpriced"),
    embedding("unpriced", "e", "other-emb"),
    chat("unpriced", "m1", at=(3, 9)),
    span("unexported", "top", "lost", (0, 50), langfuse__trace__output="Done."),
    chat("unexported", "m1", "gone"),
]
UNSURE = [
    agent_span("lost_call", gen_ai__usage__input_tokens=350),
    chat("lost_call", "m1"),
]
STRANGE = [
    agent_span("strange"),
    chat("strange", "m1", gen_ai__output__messages=[{"speaker": "bot", "says": "Hello there"}]),
]
RUNS = [
    run(
        "fenced",
        "no-refund",
        messages=[
            {"role": "user", "content": "Refund A17"},
            {"role": "assistant", "content": "```bash\nrefund A17\n```"},
            {"role": "user", "content": "ok"},
            {"role": "assistant", "content": "Done."},
        ],
    ),
    run("listed", tool_calls=[{"name": "verify", "result": FAILED}]),
    run("path", output="Saved in C:\\u767a"),
]


def observation(trace, name, parent, second=0, kind="SPAN", **fields):
    return {
        "id": name,
        "name": name,
        "traceId": trace,
        "parentObservationId": parent,
        "type": kind,
        "startTime": f"2026-12-20T10:00:0{second}Z",
        "endTime": "2026-12-20T10:00:09Z",
    } | fields


def beeai(name, second, kind, **attributes):
    metadata = {"attributes": {"openinference.span.kind": kind, **attributes}}
    return observation("beeai", name, "main", second, metadata=metadata)


def trace(trace_id, *observations):
    fields = {"id": trace_id, "timestamp": "2026-12-20T10:00:00Z", "output": "Done."}
    return fields | {"observations": list(observations)}


LANGFUSE = [
    trace("no-parent", observation("no-parent", "top", "never-exported")),
    trace("no-root", *(observation("no-root", name, "never-exported") for name in "ab")),
    trace(
        "beeai",
        observation("beeai", "main", None),
        *(
            each
            for at, tool in ((1, "wikipedia"), (5, "weather"))
            for each in (
                beeai(f"agent.react.update-{at}", at, "AGENT", **{"tool.name": tool}),
                beeai(f"tool.{tool}.start-1", at + 1, "TOOL"),
                beeai(f"tool.{tool}.success-1", at + 2, "TOOL") | {"output": "found"},
                beeai(f"tool.{tool}.finish-1", at + 3, "TOOL"),
            )
        ),
    ),
]
FILES = {
    "spans.jsonl": [otlp(each, agent_version="v1") for each in SPANS],
    "unsure.jsonl": [otlp(*UNSURE, agent_version="v1")],
    "strange.jsonl": [otlp(*STRANGE, agent_version="v1")],
    "runs.jsonl": RUNS,
    "langfuse.jsonl": LANGFUSE,
}
