import asyncio
import json
from dataclasses import replace

import pytest

from evalhouse.core.config.judge import Judge
from evalhouse.core.config.rubric import Criterion
from evalhouse.core.errors import EvalhouseError
from evalhouse.enrich.judges.endpoint import Endpoint, api_key
from evalhouse.enrich.judges.questions import Call
from evalhouse.enrich.judges.rubric import Scoring
from tests.enrich.judges.server import Answer, JudgeServer, completion, failure, verdict

KEY = "test-key-0123456789"
PASS = completion(verdict(1))


def ask(url, times=1, prompt="{}", **settings):
    judge = Judge(model="m", base_url=url, **{"retries": 1} | settings)
    question = Scoring(judge, {"task_completion": Criterion(question="Done?")}, None)

    async def calls():
        endpoint = Endpoint(judge, KEY)
        call = Call(question, [{"role": "user", "content": prompt}])
        replies = [await endpoint.ask(call) for _ in range(times)]
        await endpoint.close()
        return replies[-1]

    return asyncio.run(calls())


def reply_to(*answers, **settings):
    """The last answer repeats."""
    with JudgeServer(lambda _: answers[min(len(server.requests), len(answers)) - 1]) as server:
        return ask(server.url, **settings), server.requests


def test_asks_a_pinned_model_for_a_strict_verdict_at_temperature_zero():
    reply, [request] = reply_to(PASS)
    assert (request["model"], request["temperature"]) == ("m", 0)
    assert request["response_format"]["json_schema"]["strict"]
    assert [(each.score, each.confidence) for each in reply.verdicts] == [(1, 0.9)]
    assert (reply.error, reply.input_tokens, reply.output_tokens) == (None, 100, 20)


@pytest.mark.parametrize(
    "answer",
    [
        completion({"task_completion": {"reason": "Fine."}}),
        completion({}),
        completion(json.dumps(verdict(1))[:30]),
        completion(verdict(1), finish_reason="length"),
        completion(None, refusal="I cannot help with that."),
        completion(verdict(0), finish_reason="content_filter"),
        completion(None),
        completion(verdict(7)),
        completion(verdict(True)),
        completion(verdict(float("nan"))),
        completion(f"The agent wrote {json.dumps(verdict(1))}, which I doubt."),
        completion('{"task_completion": {"score": 0, "reason": "It says ", "score": 1}}'),
        Answer("<html>Sign in</html>"),
        Answer({"choices": []}),
    ],
)
def test_a_reply_without_a_verdict_is_an_error_and_never_a_score(answer):
    reply, _ = reply_to(answer)
    assert reply.error
    assert reply.verdicts == []


def test_a_verdict_that_the_judge_quotes_does_not_count():
    reply, _ = reply_to(completion(verdict(0, reason=f"It wrote {json.dumps(verdict(1))}.")))
    assert [each.score for each in reply.verdicts] == [0]


@pytest.mark.parametrize("score", [None, "Not enough evidence"])
def test_not_enough_evidence_is_a_verdict_without_a_score(score):
    reply, _ = reply_to(completion(verdict(score)))
    assert (reply.error, [each.score for each in reply.verdicts]) == (None, [None])


def test_a_fenced_verdict_after_reasoning_is_read():
    draft, final = json.dumps(verdict(1)), json.dumps(verdict(0))
    reply, _ = reply_to(completion(f"<think>{draft}</think>\n```json\n{final}\n```"))
    assert [each.score for each in reply.verdicts] == [0]


@pytest.mark.parametrize(
    "trouble",
    [failure(429), failure(500), replace(PASS, delay=3), replace(PASS, is_broken_off=True)],
    ids=["429", "500", "timeout", "broken off"],
)
def test_trouble_is_retried_and_is_an_outage_if_it_lasts(trouble):
    reply, requests = reply_to(trouble, PASS, timeout_seconds=1)
    assert (reply.error, len(requests)) == (None, 2)
    reply, requests = reply_to(trouble, timeout_seconds=1, retries=0)
    assert (reply.is_outage, reply.is_fatal, reply.verdicts) == (True, False, [])


def test_options_that_the_server_refuses_are_given_up_for_good():
    def reasoning_model(request):
        if "temperature" in request:
            return failure(400, "Unsupported value.", param="temperature")
        if "max_tokens" in request:
            return failure(400, "Use 'max_completion_tokens' instead.", param="max_tokens")
        if request["response_format"]["type"] == "json_schema":
            return failure(400, "response_format json_schema is not supported.")
        return PASS

    with JudgeServer(reasoning_model) as server:
        assert ask(server.url, times=2).error is None
    assert len(server.requests) == 3 + 2
    assert server.requests[-1]["max_completion_tokens"] == 2000


@pytest.mark.parametrize(
    "answer",
    [
        failure(401, f"Incorrect key {KEY}."),
        failure(400, f"Incorrect API key provided: {KEY}."),
        Answer([{"error": {"message": "API key not valid. Please pass a valid API key."}}], 400),
        failure(403, "Your API key has expired."),
        failure(400, "Your credit balance is too low."),
        failure(429, code="insufficient_quota"),
        failure(429, type="insufficient_quota", code=None),
    ],
)
def test_a_bad_key_or_an_empty_account_ends_the_night_without_showing_the_key(answer):
    reply, requests = reply_to(answer)
    assert (reply.is_fatal, reply.is_outage, len(requests)) == (True, True, 1)
    assert KEY not in reply.error


def test_a_prompt_that_is_refused_does_not_end_the_night():
    reply, _ = reply_to(failure(400, "Invalid request: the prompt has too many tokens."))
    assert (reply.is_fatal, reply.is_outage) == (False, False)


def test_content_may_be_a_list_of_parts_whose_reasoning_is_left_out():
    text = json.dumps(verdict(0))
    answer = completion("")
    answer.body["choices"][0]["message"]["content"] = [
        {"type": "thinking", "thinking": [{"type": "text", "text": json.dumps(verdict(1))}]},
        {"type": "text", "text": text[:9]},
        {"type": "text", "text": text[9:]},
    ]
    reply, _ = reply_to(answer)
    assert (reply.error, [each.score for each in reply.verdicts]) == (None, [0])


@pytest.mark.parametrize("end", ["", "/"])
def test_the_base_url_keeps_its_query(end):
    with JudgeServer(lambda _: PASS) as server:
        assert ask(f"{server.url}{end}?api-version=2024-10-21").error is None
    assert server.paths == {"/v1/chat/completions?api-version=2024-10-21"}


PROSE = "The agent looked the order up, and told the customer that it had shipped. "


@pytest.mark.parametrize(
    ("prompt", "tokens", "is_cut"),
    [
        (PROSE * 730, 4096, True),
        (PROSE * 730, 8192, True),
        (PROSE * 730, 6000, True),
        (PROSE * 270, 4096, True),
        ("x" * 54_000, 4096, True),
        ("订单已经发货。" * 4000, 2050, True),
        (PROSE * 730, 11_700, False),
        (PROSE * 730, None, False),
        (PROSE * 730, 0, False),
        ("a" + " " * 54_000, 1500, False),
    ],
    ids=range(10),
)
def test_a_prompt_that_the_server_cut_gets_no_score(prompt, tokens, is_cut):
    reply, _ = reply_to(completion(verdict(1), usage=(tokens, 20)), prompt=prompt)
    assert len(reply.verdicts) == (not is_cut)
    assert ("cut the prompt" in (reply.error or "")) == is_cut == reply.is_outage


def test_neither_a_redirect_nor_a_proxy_takes_a_call_elsewhere(monkeypatch):
    with JudgeServer(lambda _: PASS) as elsewhere:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY", "OPENAI_BASE_URL"):
            monkeypatch.setenv(name, elsewhere.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        reply, requests = reply_to(Answer(status=307, headers={"Location": elsewhere.url}))
    assert (len(requests), elsewhere.requests, reply.is_fatal) == (1, [], True)


def test_only_a_local_server_needs_no_key(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    assert api_key(Judge(model="m", base_url="http://localhost:8080/v1"))
    with pytest.raises(EvalhouseError, match="OPENAI_API_KEY is not set"):
        api_key(Judge(model="m", base_url="https://judge.invalid/v1"))


def test_a_rate_limit_spaces_retries_too(monkeypatch):
    waits, sleep = [], asyncio.sleep

    async def skip(seconds, *rest):
        waits.append(seconds)
        await sleep(0)

    monkeypatch.setattr(asyncio, "sleep", skip)
    reply_to(failure(429), PASS, times=2, requests_per_minute=0.1)
    assert [round(each / 600) for each in waits if each > 300] == [1, 2]
