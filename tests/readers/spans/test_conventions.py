import json

import pytest

from evalhouse.core.records import Message, ToolRequest
from evalhouse.readers.spans.conventions import genai_messages
from tests.readers.spans.building import otlp, otlp_span, read_document, span_of

CHAT = {"gen_ai.operation.name": "chat"}
TOOL = {"gen_ai.operation.name": "execute_tool"}
QUESTION = Message("user", "Where is it?")
REQUEST = Message("assistant", None, (ToolRequest("c1", "find", '{"a":1}'),))
RESULT = Message("tool", "here", (), "c1")


def turn(role, *parts):
    return {"role": role, "parts": list(parts)}


def text(content):
    return {"type": "text", "content": content}


TURNS = [
    turn("user", text("Where is it?")),
    turn(
        "assistant",
        {"type": "reasoning", "content": "hidden"},
        {"type": "tool_call", "id": "c1", "name": "find", "arguments": {"a": 1.0}},
    ),
    turn("user", {"type": "tool_call_response", "id": "c1", "response": "here"}),
]
CHAT_CALL = {"id": "c1", "function": {"name": "find", "arguments": '{"a": 1}'}}
CHAT_TURNS = [
    {"role": "user", "content": "Where is it?"},
    {"role": "assistant", "tool_calls": [CHAT_CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "here"},
]
GEMINI_TURNS = [
    turn("user", {"text": "Where is it?"}),
    turn("model", {"function_call": {"id": "c1", "name": "find", "args": {"a": 1}}}),
    turn("user", {"function_response": {"id": "c1", "response": "here"}}),
]
VERCEL_CALL = {"type": "tool-call", "toolCallId": "c1", "toolName": "find", "input": {"a": 1}}
VERCEL_RESULT = {
    "type": "tool-result",
    "toolCallId": "c1",
    "output": {"type": "text", "value": "here"},
}
VERCEL_TURNS = [
    CHAT_TURNS[0],
    {"role": "assistant", "content": [VERCEL_CALL]},
    {"role": "tool", "content": [VERCEL_RESULT]},
]
SPELLINGS = {
    "genai": {**CHAT, "gen_ai.input.messages": json.dumps(TURNS)},
    "genai structured": {**CHAT, "gen_ai.input.messages": TURNS},
    "genai with chat messages": {**CHAT, "gen_ai.input.messages": json.dumps(CHAT_TURNS)},
    "logfire events": {**CHAT, "events": json.dumps(CHAT_TURNS)},
    "logfire request": {"request_data": json.dumps({"messages": CHAT_TURNS})},
    "openinference": {"openinference.span.kind": "LLM", "input.value": json.dumps(CHAT_TURNS)},
    "adk": {**CHAT, "gcp.vertex.agent.llm_request": json.dumps({"contents": GEMINI_TURNS})},
    "vercel": {
        "ai.operationId": "ai.streamText.doStream",
        "ai.prompt.messages": json.dumps(VERCEL_TURNS),
    },
    "openllmetry for anthropic": {
        "llm.request.type": "chat",
        "gen_ai.prompt.0.content": "Where is it?",
        "gen_ai.prompt.1.tool_calls.0.id": "c1",
        "gen_ai.prompt.1.tool_calls.0.name": "find",
        "gen_ai.prompt.1.tool_calls.0.arguments": '{"a": 1}',
        "gen_ai.prompt.2.role": "user",
        "gen_ai.prompt.2.content": json.dumps(
            [{"type": "tool_result", "tool_use_id": "c1", "content": "here"}]
        ),
    },
}


@pytest.mark.parametrize("attributes", SPELLINGS.values(), ids=SPELLINGS)
def test_every_convention_gives_the_same_messages_and_keeps_no_copy(attributes):
    span = span_of(attributes)
    assert (span.kind, span.attributes) == ("model", None)
    assert span.input_messages == (QUESTION, REQUEST, RESULT)


def test_span_events_hold_messages_and_only_the_first_choice_counts():
    events = [
        ("gen_ai.user.message", {"gen_ai.event.content": '{"content": "Where is it?"}'}),
        ("gen_ai.assistant.message", {"tool_calls": json.dumps([CHAT_CALL])}),
        ("gen_ai.tool.message", {"id": "c1", "content": "here"}),
        ("gen_ai.choice", {"index": 0, "message": '{"content": "Here."}'}),
        ("gen_ai.choice", {"index": 1, "message": '{"content": "There."}'}),
    ]
    span = span_of(CHAT, events=events)
    assert span.input_messages == (QUESTION, REQUEST, RESULT)
    assert span.output_messages == (Message("assistant", "Here."),)


def test_a_details_event_stands_in_for_attributes():
    events = [("gen_ai.client.inference.operation.details", {"gen_ai.input.messages": TURNS})]
    assert span_of(CHAT, events=events).input_messages == (QUESTION, REQUEST, RESULT)


def test_flattened_indexes_sort_as_numbers():
    names = sorted(map(str, range(12)))
    attributes = {f"llm.input_messages.{n}.message.content": n for n in names}
    span = span_of({"openinference.span.kind": "LLM", **attributes})
    assert [message.content for message in span.input_messages] == [str(n) for n in range(12)]


def test_messages_cut_at_a_length_limit_stay_as_an_attribute():
    cut = {"gen_ai.output.messages": json.dumps(TURNS)[:60]}
    span = span_of({**CHAT, **cut})
    assert (span.output_messages, span.attributes) == ((), cut | {"unread_messages": "output"})


def test_the_cache_of_turns_stays_within_its_bound(monkeypatch):
    monkeypatch.setattr(genai_messages, "_CACHE_BYTES", 500)
    cache = genai_messages._RecentTurns()
    for number in range(50):
        assert cache[json.dumps(turn("user", text(f"{number}"))).encode()][0].content == f"{number}"
        assert sum(map(len, cache)) <= 500


@pytest.mark.parametrize("name", ["final_result", "final_result_Invoice"])
def test_the_output_tool_of_pydantic_ai_is_the_answer_and_no_call(name):
    call = {"type": "tool_call", "id": "c", "name": name, "arguments": '{"b": 1, "a": 2}'}
    model = span_of({**CHAT, "gen_ai.output.messages": [turn("assistant", call)]})
    agent = span_of({"pydantic_ai.all_messages": "[]", "final_result": '{"b": 1, "a": 2}'})
    assert model.output_messages == (Message("assistant", '{"a":2,"b":1}'),)
    assert (agent.answer, agent.attributes) == ('{"a":2,"b":1}', {"records_approvals": True})


def test_an_agent_span_gives_its_question_and_answer_but_no_history():
    span = span_of(
        {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.request.model": "m",
            "gen_ai.input.messages": TURNS,
            "gen_ai.output.messages": [turn("assistant", text("Here."))],
        }
    )
    assert (span.kind, span.input, span.answer) == ("agent", "Where is it?", "Here.")
    assert span.input_messages == span.output_messages == ()


@pytest.mark.parametrize(
    ("output", "answer"),
    [
        ("1.10", "1.10"),
        ("[1] says so", "[1] says so"),
        ('{"step": 3}', None),
        ("AgentState(step=3)", None),
        ("__REDACTED__", None),
    ],
)
def test_only_plain_text_is_an_answer(output, answer):
    assert span_of({"openinference.span.kind": "AGENT", "output.value": output}).answer == answer


@pytest.mark.parametrize(
    ("attributes", "kind"),
    [
        ({"gen_ai.request.model": "m"}, "model"),
        ({"gen_ai.request.model": "m", "gen_ai.operation.name": "embeddings"}, "embedding"),
        ({"gen_ai.request.model": "m", "openinference.span.kind": "CHAIN"}, "other"),
        ({"gen_ai.agent.name": "support"}, "other"),
        ({**CHAT, "langfuse.observation.type": "span"}, "model"),
        ({"ai.operationId": "ai.generateText", "ai.model.id": "m"}, "agent"),
    ],
)
def test_a_stated_kind_outranks_a_hint(attributes, kind):
    assert span_of(attributes).kind == kind


@pytest.mark.parametrize(
    "attributes",
    [
        {"gen_ai.tool.name": "find", "tool_arguments": '{"a": 1}', "tool_response": "here"},
        {
            "ai.operationId": "ai.toolCall",
            "ai.toolCall.name": "find",
            "ai.toolCall.args": '{"a": 1}',
            "ai.toolCall.result": '"here"',
        },
        {
            "traceloop.span.kind": "tool",
            "traceloop.entity.name": "find",
            "traceloop.entity.input": '{"input_str": "x", "inputs": {"a": 1}, "kwargs": {}}',
            "traceloop.entity.output": '{"output": "here", "kwargs": {}}',
        },
        {"logfire.msg_template": "", "name": "find", "input": '{"a": 1}', "output": "here"},
    ],
)
def test_every_convention_gives_the_same_tool_call(attributes):
    span = span_of(attributes, name="Function: {name}")
    assert (span.kind, span.name, span.input, span.output) == ("tool", "find", '{"a":1}', "here")


@pytest.mark.parametrize(
    ("recorded", "arguments"),
    [
        ('{"args": ["A1"], "kwargs": {}}', '"A1"'),
        ('{"args": ["A1"], "kwargs": {"b": 2}}', '["A1",{"b":2}]'),
        ('{"args": ["-l"], "command": "ls"}', '{"args":["-l"],"command":"ls"}'),
        ('{"a": ', '"{\\"a\\": "'),
    ],
)
def test_arguments_without_names_are_not_an_object(recorded, arguments):
    assert span_of({**TOOL, "gen_ai.tool.call.arguments": recorded}).input == arguments


def test_the_placeholders_of_adk_are_no_calls_and_no_arguments():
    hidden = {"gcp.vertex.agent.tool_call_args": "{}", "gcp.vertex.agent.tool_response": "{}"}
    assert span_of({**TOOL, **hidden, "gen_ai.tool.name": "(merged tools)"}).kind == "other"
    span = span_of({**TOOL, **hidden}, name="execute_tool find")
    assert (span.name, span.input, span.output) == ("find", None, None)


def test_a_pending_span_of_logfire_is_no_step():
    assert read_document(otlp(otlp_span({**TOOL, "logfire.span_type": "pending_span"}))) == []


def test_a_call_that_waits_for_approval_has_not_run():
    waiting = {**TOOL, "pydantic_ai.tool.deferral.name": "ApprovalRequired"}
    assert span_of(waiting).status == "waiting"


def test_the_request_that_logfire_records_for_an_agent_already_holds_the_reply():
    span = span_of(
        {
            "logfire.msg_template": "Chat completion with {gen_ai.request.model!r}",
            "request_data": json.dumps({"messages": CHAT_TURNS[:2]}),
            "input": json.dumps(CHAT_TURNS[:1]),
            "output": json.dumps(CHAT_TURNS[1:2]),
        }
    )
    assert (span.input_messages, span.output_messages) == ((QUESTION,), (REQUEST,))


def test_a_handled_exception_is_no_failure():
    events = [("exception", {"exception.message": "late"})]
    assert span_of(TOOL, events=events).status == "ok"
    assert span_of(TOOL, events=events, status={"code": 2, "message": "Trace..."}).error == "late"
    assert span_of({**TOOL, "error.type": "timeout"}).status == "error"


@pytest.mark.parametrize("tokens", [-1, 1.5, "many", True, 2**40, [1]])
def test_a_bad_token_count_is_unknown_and_stays_as_an_attribute(tokens):
    span = span_of({**CHAT, "gen_ai.usage.input_tokens": tokens})
    assert (span.input_tokens, span.attributes) == (None, {"gen_ai.usage.input_tokens": tokens})


@pytest.mark.parametrize(
    "usage",
    [
        {"input": 100, "input_cached_tokens": 400, "output": 40, "output_reasoning_tokens": 60},
        {"input": 500, "input_cache_read": 400, "output": 100, "total": 600},
        {"input_tokens": 100, "cache_read_input_tokens": 400, "output_tokens": 100},
        {"input_tokens": 500, "input_tokens_details": {"cached_tokens": 400}, "output_tokens": 100},
    ],
)
def test_cached_tokens_count_once_in_each_shape_of_langfuse_usage(usage):
    span = span_of({"langfuse.observation.usage_details": json.dumps(usage)})
    assert (span.input_tokens, span.cache_read_tokens, span.output_tokens) == (500, 400, 100)


@pytest.mark.parametrize("reported", [500, 100])
def test_input_tokens_include_the_cache(reported):
    usage = {"gen_ai.usage.input_tokens": reported, "gen_ai.usage.cache_read.input_tokens": 400}
    assert span_of({**CHAT, **usage}).input_tokens == 500


@pytest.mark.parametrize(
    "details", ['{"input": 0.25, "output": 0.5}', '{"input": 9, "total": 0.75}']
)
def test_the_cost_in_langfuse_is_its_total_or_else_the_sum(details):
    assert span_of({"langfuse.observation.cost_details": details}).cost_usd == 0.75


@pytest.mark.parametrize(
    "attributes",
    [
        {"metadata": '{"agent_version": "1.10"}'},
        {"traceloop.association.properties.agent_version": "1.10"},
        {"ai.telemetry.metadata.agent_version": "1.10"},
        {"langfuse.trace.metadata.agent_version": "1.10"},
        {"langfuse.observation.metadata.agent_version": '"1.10"'},
        {"langfuse.trace.metadata": '{"agent_version": "1.10"}'},
    ],
)
def test_a_users_metadata_is_lifted_as_typed_and_outranks_the_sdk(attributes):
    assert span_of({"gen_ai.agent.version": "sdk", **attributes}).attributes == {
        "agent_version": "1.10",
        "gen_ai.agent.version": "sdk",
    }


def test_versions_and_conversations_take_the_names_of_a_run():
    attributes = {"traceloop.entity.version": 3, "session.id": "s", "langfuse.release": "r"}
    assert span_of({**TOOL, "gen_ai.tool.name": "find", **attributes}).attributes == {
        "tool_versions.find": 3,
        "conversation_id": "s",
        "agent_version": "r",
    }


@pytest.mark.parametrize(
    ("documents", "ids"), [([{"id": "d1"}, {"id": 2}], ("d1", "2")), ([], ()), (["text"], None)]
)
def test_a_retrieval_gives_its_documents_ids_if_it_has_them(documents, ids):
    retrieval = {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.query.text": "returns"}
    span = span_of({**retrieval, "gen_ai.retrieval.documents": json.dumps(documents)})
    assert (span.kind, span.input, span.doc_ids) == ("retrieval", "returns", ids)


def test_a_handoff_is_no_tool_call():
    spans = [
        span_of({"openinference.span.kind": "TOOL"}, name="handoff to billing"),
        span_of({"gen_ai.handoff.to_agent": "billing"}),
    ]
    assert {(span.kind, span.name) for span in spans} == {("handoff", "billing")}


def test_a_guardrail_has_an_action_only_where_it_is_recorded():
    failed = span_of({"gen_ai.guardrail.name": "pii", "gen_ai.guardrail.status": "FAILED"})
    silent = span_of({"openinference.span.kind": "GUARDRAIL"})
    assert (failed.kind, failed.name, failed.guardrail_action) == ("guardrail", "pii", "flag")
    assert (silent.kind, silent.guardrail_action) == ("guardrail", None)
