"""Token counts, results and names, in the spellings that producers give them."""

import json

import pytest

from evalhouse.core.records import Span
from evalhouse.readers.messages import read_messages
from evalhouse.readers.scores import is_users_reaction
from evalhouse.readers.tool_results import reports_failure
from evalhouse.readers.usage import set_langfuse_tokens, set_provider_usage
from tests.readers.exports.reading import read


@pytest.mark.parametrize(
    ("usage", "counts"),
    [
        ({"prompt_tokens": 100, "completion_tokens": 50, "total_tokens": 2150}, (100, 2050)),
        (
            {"promptTokenCount": 100, "candidatesTokenCount": 50, "thoughtsTokenCount": 20},
            (100, 70),
        ),
        (
            {
                "prompt_token_count": 100,
                "tool_use_prompt_token_count": 30,
                "total_token_count": 140,
            },
            (130, 10),
        ),
        (
            {"inputTokens": 90, "outputTokens": 5, "cacheReadInputTokens": 10, "totalTokens": 105},
            (100, 5),
        ),
        (
            {"input_tokens": 90, "output_tokens": 5, "cached_tokens": 10, "total_tokens": 105},
            (100, 5),
        ),
    ],
)
def test_the_input_includes_the_cache_and_the_output_the_thinking(usage, counts):
    set_provider_usage(span := Span("t", "s"), usage)
    assert (span.input_tokens, span.output_tokens) == counts


def test_a_langfuse_bucket_that_holds_no_tokens_is_no_thinking():
    set_langfuse_tokens(
        span := Span("t", "s"), {"input": 9, "output": 1, "seconds": 5, "total": 15}
    )
    assert span.output_tokens == 1


@pytest.mark.parametrize(
    ("result", "has_failed"),
    [
        ('{"jsonrpc": "2.0", "result": {"content": [], "isError": true}}', True),
        ("meta=None content=[TextContent(text='No')] structuredContent=None isError=True", True),
        ("{'content': [], 'isError': True}", True),
        ('{"content": [], "isError": false}', False),
        ('{"log_line": 7, "is_error": true}', False),
        ("The docs say to set isError=True", False),
    ],
)
def test_only_an_mcp_result_reports_its_failure(result, has_failed):
    assert reports_failure(result) is has_failed


def test_a_scripted_model_may_give_every_reply_one_id():
    call = {"type": "tool_use", "id": "c", "name": "lookup", "input": {}}
    messages = [
        {"id": "m", "role": "assistant", "content": [call]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "ok"}]},
        {"id": "m", "role": "assistant", "content": "Done."},
    ]
    assert [each.role for each in read_messages(messages)] == ["assistant", "tool", "assistant"]


def test_what_has_an_unknown_shape_is_reported_and_reasoning_is_not():
    unread = []
    blocks = [{"type": "thinking"}, {"type": "tool-invocation"}, {"type": "text", "text": "Hi"}]
    narrator = {"role": "narrator", "content": "Once"}
    read_messages([narrator, {"role": "assistant", "content": blocks}], unread)
    assert unread == [narrator, "tool-invocation"]


def test_a_reviewers_criterion_may_mention_the_user():
    assert is_users_reaction("thumbsUp")
    assert not is_users_reaction("user_intent_understood")


def test_mlflow_tools_whose_own_names_end_in_numbers_keep_them():
    spans = [
        {
            "name": name,
            "context": {"span_id": name},
            "attributes": {"mlflow.spanFunctionName": json.dumps(name)},
        }
        for name in ("step_1", "step_2")
    ]
    records = read({"info": {"request_id": "r"}, "data": {"spans": spans}})
    assert [span.name for span in records] == ["step_1", "step_2"]
