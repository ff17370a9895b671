import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhouse.core.records import Message, ToolRequest
from evalhouse.readers.messages import read_messages

CONVERSATION = (
    Message("system", "Be brief."),
    Message("user", "Where is A1?"),
    Message("assistant", "Checking.", (ToolRequest("c1", "lookup", '{"n":1,"order":"A1"}'),)),
    Message("tool", '{"state":"sent"}', tool_call_id="c1"),
    Message("assistant", "It was sent."),
)
ARGUMENTS = {"order": "A1", "n": 1.0}
ARGUMENT_TEXT = '{"order": "A1", "n": 1.0}'
RESULT = '{"state":"sent"}'
LANGCHAIN = [
    ("System", {"content": "Be brief."}),
    ("Human", {"content": "Where is A1?"}),
    (
        "AI",
        {
            "content": ["Checking.", {"type": "tool_use", "id": "c1", "name": "lookup"}],
            "tool_calls": [{"id": "c1", "name": "lookup", "args": ARGUMENTS}],
        },
    ),
    ("Tool", {"content": RESULT, "tool_call_id": "c1", "id": "not-the-call"}),
    ("AI", {"content": "It was sent."}),
]
DIALECTS = {
    "chat": {
        "messages": [
            {"role": "developer", "content": "Be brief."},
            {"role": "user", "content": [{"type": "text", "text": "Where is A1?"}]},
            {
                "role": "assistant",
                "content": "<think>hidden</think>\nChecking.",
                "reasoning_content": "hidden",
                "tool_calls": [
                    {"id": "c1", "function": {"name": "lookup", "arguments": ARGUMENT_TEXT}}
                ],
            },
            {"role": "tool", "tool_call_id": "c1", "content": RESULT},
        ],
        "choices": [{"message": {"role": "assistant", "content": "It was sent."}}],
    },
    "responses": {
        "instructions": "Be brief.",
        "input": [
            {"role": "user", "content": "Where is A1?"},
            {"type": "reasoning", "summary": [{"type": "summary_text", "text": "hidden"}]},
            {"role": "assistant", "content": [{"type": "output_text", "text": "Checking."}]},
            {
                "type": "function_call",
                "id": "fc",
                "call_id": "c1",
                "name": "lookup",
                "arguments": ARGUMENT_TEXT,
            },
            {"type": "function_call_output", "call_id": "c1", "output": RESULT},
        ],
        "output": [{"type": "message", "role": "assistant", "content": "It was sent."}],
    },
    "anthropic": {
        "system": [{"type": "text", "text": "Be brief."}],
        "messages": [
            {"role": "user", "content": "Where is A1?"},
            {
                "role": "assistant",
                "content": [
                    {"type": "thinking", "thinking": "hidden"},
                    {"type": "text", "text": "Checking."},
                    {"type": "tool_use", "id": "c1", "name": "lookup", "input": ARGUMENTS},
                ],
            },
            {
                "role": "user",
                "content": [
                    {
                        "type": "tool_result",
                        "tool_use_id": "c1",
                        "content": [{"type": "text", "text": RESULT}],
                    }
                ],
            },
            {"role": "assistant", "content": "It was sent."},
        ],
    },
    "gemini": {
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "contents": [
            {"parts": [{"text": "Where is A1?"}]},
            {
                "role": "model",
                "parts": [
                    {"text": "hidden", "thought": True},
                    {"text": "Checking."},
                    {"functionCall": {"id": "c1", "name": "lookup", "args": ARGUMENTS}},
                ],
            },
            {
                "role": "user",
                "parts": [{"function_response": {"id": "c1", "response": {"state": "sent"}}}],
            },
        ],
        "candidates": [{"content": {"role": "model", "parts": [{"text": "It was sent."}]}}],
    },
    "langchain": [{"type": kind.lower(), **fields} for kind, fields in LANGCHAIN],
    "langchain-stored": [{"type": kind.lower(), "data": fields} for kind, fields in LANGCHAIN],
    "langchain-serialised": {
        "messages": [
            [
                {"type": "constructor", "id": ["langchain", f"{kind}Message"], "kwargs": fields}
                for kind, fields in LANGCHAIN
            ]
        ]
    },
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gives_the_same_messages_without_reasoning(dialect):
    assert read_messages(DIALECTS[dialect]) == CONVERSATION


@pytest.mark.parametrize("value", ["hello", 3, None, {"order": "A1"}, [{"type": "function"}]])
def test_other_values_hold_no_messages(value):
    assert read_messages(value) == ()


def test_a_tool_that_the_provider_ran_has_its_result_before_the_answer():
    items = [
        {"type": "web_search_call", "id": "ws", "action": {"query": "q"}, "status": "failed"},
        {"type": "message", "role": "assistant", "content": "Nothing found."},
    ]
    assert read_messages(items) == (
        Message("assistant", None, (ToolRequest("ws", "web_search", '{"query":"q"}'),)),
        Message("tool", None, tool_call_id="ws", is_error=True),
        Message("assistant", "Nothing found."),
    )


def test_a_result_that_is_a_list_of_data_is_kept_whole():
    (result,) = read_messages({"role": "tool", "content": [{"text": "a", "id": 1}]})
    assert result.content == '[{"id":1,"text":"a"}]'


WORDS = st.sampled_from(
    "role content type parts tool_calls function name id kwargs messages choices output text "  # noqa: SIM905
    "user assistant tool tool_use tool_result function_call error additional_kwargs".split()
)


@given(
    st.recursive(
        WORDS | st.integers() | st.none(),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=5),
    )
)
def test_any_json_gives_messages_of_text(value):
    for message in read_messages({"role": "assistant", "content": value}) + read_messages(value):
        assert isinstance(message.content, str | None)
        assert all(isinstance(call.name, str) for call in message.tool_calls)


def test_bedrock_converse_blocks_are_calls_and_results():
    call = {"toolUseId": "c1", "name": "find", "input": {"a": 1}}
    result = {"toolUseId": "c1", "content": [{"text": "No"}, {"json": {"b": 2}}], "status": "error"}
    body = {
        "system": [{"text": "Be brief."}],
        "messages": [
            {"role": "user", "content": [{"text": "This one"}, {"image": {"format": "png"}}]},
            {"role": "assistant", "content": [{"reasoningContent": {}}, {"toolUse": call}]},
            {"role": "user", "content": [{"toolResult": result}]},
        ],
        "output": {"message": {"role": "assistant", "content": [{"text": "Sorry."}]}},
    }

    assert read_messages(body) == (
        Message("system", "Be brief."),
        Message("user", "This one\n[image]"),
        Message("assistant", None, (ToolRequest("c1", "find", '{"a":1}'),)),
        Message("tool", 'No\n{"b":2}', (), "c1", is_error=True),
        Message("assistant", "Sorry."),
    )
