"""promptfoo's results, as one JSON document or with a result to a line."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from msgspec import Raw, Struct

from evalhouse.core.records import Message, Record, Rejection, Run, Span
from evalhouse.core.values import (
    Amount,
    Count,
    Json,
    as_count,
    as_object,
    as_text,
    canonical_json,
    epoch_ns,
    structured,
)
from evalhouse.readers.exports.metadata import attributes_of
from evalhouse.readers.messages import read_messages
from evalhouse.readers.parts import UNREADABLE, read_each, reason_for
from evalhouse.readers.runs.envelope import run_attributes
from evalhouse.readers.transcript import transcript_spans
from evalhouse.readers.usage import include_parts

_FAILED_ASSERTION, _PROVIDER_ERROR = 1, 2
_SUMMARY = re.compile(rb'\{\s*"version"\s*:\s*\d\s*,|.*"promptIdx"', re.DOTALL)
_SHORT_NAME = re.compile(r"[\w ./:-]{1,60}")
# Anthropic's provider prints the model's reasoning before its reply.
_THINKING = re.compile(
    r"(?:(?:Thinking: .*?\nSignature: |Redacted Thinking: )\S*(?:\n\n|\Z))+", re.DOTALL
)
# It and the provider for Responses print each call as a line of JSON.
_PRINTED_CALL = re.compile(r'^(\{.*"type":"(?:tool_use|function_call)".*\})$', re.MULTILINE)


class _Usage(Struct, rename="camel"):
    prompt: Count | None = None
    completion: Count | None = None
    cached: Count | None = None
    total: Count | None = None
    completion_details: Json | None = None


class _Response(Struct, rename="camel"):
    output: Any = None
    error: Any = None
    cached: bool | None = None
    cost: Amount | None = None
    token_usage: _Usage | None = None
    metadata: Json | None = None


class _Prompt(Struct):
    raw: str = ""
    label: str | None = None


class _Provider(Struct):
    id: str | None = None
    label: str | None = None


class _Test(Struct):
    description: str | None = None
    vars: Json | None = None
    metadata: Json | None = None


class _Grading(Struct):
    reason: str | None = None


class Result(Struct, rename="camel"):
    """What one provider made of one prompt in one test."""

    provider: _Provider
    prompt: _Prompt
    id: str | None = None
    prompt_idx: int | None = None
    test_case: _Test | None = None
    vars: Json | None = None
    response: _Response | None = None
    error: str | None = None
    failure_reason: int | None = None
    success: bool | None = None
    score: float | None = None
    named_scores: dict[str, float | None] | None = None
    grading_result: _Grading | None = None
    latency_ms: Amount | None = None
    timestamp: str | None = None


class _Summary(Struct):
    results: "list[Raw] | _Summary"
    timestamp: str | None = None


_Column = tuple[int, str, str]
"""A column of promptfoo's table: its place, its provider and its prompt."""

_decode_result = msgspec.json.Decoder(Result).decode


def recognises(keys: Mapping[str, Raw]) -> bool:
    if "results" not in keys:
        return "promptIdx" in keys and "testIdx" in keys
    is_export = "evalId" in keys or "shareableUrl" in keys or "stats" in keys
    return is_export and _SUMMARY.match(keys["results"]) is not None


def entries(document: bytes) -> Iterator[Result | Rejection]:
    if "results" not in msgspec.json.decode(document, type=dict[str, Raw]):
        yield _decode_result(document)
        return
    summary = msgspec.json.decode(document, type=_Summary)
    while isinstance(summary.results, _Summary):
        summary = summary.results
    for number, row in enumerate(summary.results, 1):
        try:
            yield msgspec.structs.replace(_decode_result(row), timestamp=summary.timestamp)
        except UNREADABLE as error:
            yield Rejection(f"result {number}: {reason_for(error)}")


def join(results: list[Result]) -> Iterator[Record]:
    """The runs. Only all of a file's results tell what names a version, and what a task."""
    cases: defaultdict[str | None, set[str]] = defaultdict(set)
    for result in results:
        cases[_test(result).description].add(_case(result))
    versions = _versions(results)

    def read(result: Result) -> tuple[Run]:
        name = _test(result).description
        task_id = name if name and len(cases[name]) == 1 else f"{name or 'test'} {_case(result)}"
        return (_run(result, task_id, versions[_column(result)]),)

    return read_each("result", results, read)


def _column(result: Result) -> _Column:
    provider = result.provider.label or result.provider.id or "unknown"
    return result.prompt_idx or 0, provider, _prompt_name(result.prompt)


def _versions(results: list[Result]) -> dict[_Column, str]:
    """A name for each column. One provider may be listed twice, with other settings."""
    columns = sorted(set(map(_column, results)))
    has_several_prompts = len({prompt for _, _, prompt in columns}) > 1
    versions, counts = {}, Counter[str]()
    for column in columns:
        name = "/".join(column[1:]) if has_several_prompts else column[1]
        counts[name] += 1
        versions[column] = name if counts[name] == 1 else f"{name}#{counts[name]}"
    return versions


def _test(result: Result) -> _Test:
    return result.test_case or _Test(vars=result.vars)


def _case(result: Result) -> str:
    """A hash of the test's variables, which stays when tests are added or repeated."""
    given = _test(result).vars or {}
    return _hash({k: v for k, v in given.items() if not k.startswith(("_", "sessionId"))})


def _prompt_name(prompt: _Prompt) -> str:
    """A prompt with no label has its template for one."""
    label = prompt.label or ""
    return label if _SHORT_NAME.fullmatch(label) else _hash(label)


def _hash(value: Any) -> str:
    return hashlib.sha256(canonical_json(value).encode()).hexdigest()[:12]


def _run(result: Result, task_id: str, version: str) -> Run:
    response = result.response or _Response()
    spans = transcript_spans(_replies(response))
    root = spans[0]
    for span in spans:
        if span.status == "open":
            span.status = "ok"  # The request is what is tested, and nothing runs it.
    sent = read_messages(structured(result.prompt.raw)) or (Message("user", result.prompt.raw),)
    root.input_messages = sent + root.input_messages
    root.input = next((each.content for each in sent if each.role == "user"), None)
    # `error` also holds why an assertion failed, and then the result has been graded.
    is_graded = result.grading_result or result.failure_reason == _FAILED_ASSERTION
    is_ungraded = result.failure_reason == _PROVIDER_ERROR or not is_graded
    if error := as_text(response.error) or (result.error if is_ungraded else None):
        root.status, root.error = "error", error
    _measure(root, result, response)
    root.resource = {"service.version": version}
    own = {k: v for k, v in (_test(result).metadata or {}).items() if not k.startswith("_")}
    root.attributes = attributes_of(
        run_attributes(
            {"vars": _test(result).vars, "outcomes": _outcomes(result), "metadata": own}
        ),
        task_id=task_id,
        prompt_version=_prompt_name(result.prompt),
        cached=response.cached or None,
    )
    return Run(result.id, spans)


def _replies(response: _Response) -> list[Message]:
    """The calls that an agent's provider lists, and then the output."""
    messages: list[Any] = []
    listed = (response.metadata or {}).get("toolCalls")
    for call in map(as_object, listed if isinstance(listed, list) else ()):
        messages.append({"role": "assistant", "tool_calls": [call]})
        outcome = {"content": call.get("output"), "is_error": call.get("is_error")}
        messages.append({"role": "tool", "tool_call_id": call.get("id"), **outcome})
    if response.output is not None:
        messages.append({**_reply(response.output), "role": "assistant"})
    return list(read_messages(messages))


def _reply(output: Any) -> Json:
    match output:
        case {"tool_calls": [_, *_]}:
            return as_object(output)
        case [{"function": {"name": _}}, *_]:
            return {"tool_calls": output}
        case [*blocks] if any(map(_is_call, blocks)):
            return {"content": blocks}
        case str() if thinking := _THINKING.match(output):
            return _reply(output[thinking.end() :])
        case str() if _PRINTED_CALL.search(output):
            blocks = [(text.strip(), structured(text)) for text in _PRINTED_CALL.split(output)]
            return {"content": [_block(block) if _is_call(block) else t for t, block in blocks]}
    return {"content": as_text(output)}


def _is_call(block: Any) -> bool:
    fields = as_object(block)
    return fields.get("type") in ("tool_use", "function_call") or "functionCall" in fields


def _block(call: Any) -> Json:
    return {**call, "type": "tool_use"}


def _measure(root: Span, result: Result, response: _Response) -> None:
    root.started_ns = epoch_ns(result.timestamp)
    # A provider's id, such as `openai:chat:gpt-4o`, ends in its model, unless it is a path.
    provider = result.provider.id or ""
    if ":" in provider and "://" not in provider and not provider.startswith("exec:"):
        root.model = re.sub(r"^\w+:((chat|messages|responses|completion):)?", "", provider)
    if response.cached:
        return  # What the cache took and cost says nothing of the agent.
    root.latency_ms, root.cost_usd = result.latency_ms, response.cost
    if (usage := response.token_usage) and (usage.prompt or usage.completion):  # else unreported
        root.input_tokens, root.output_tokens = usage.prompt, usage.completion
        details = usage.completion_details or {}
        root.reasoning_tokens = as_count(details.get("reasoning"))
        root.cache_read_tokens = as_count(details.get("cacheReadInputTokens", usage.cached))
        root.cache_write_tokens = as_count(details.get("cacheCreationInputTokens"))
        include_parts(root, usage.total)  # Gemini's `completion` leaves out its thinking.


def _outcomes(result: Result) -> Json:
    """promptfoo passes a test that asserts nothing, which here is not measured."""
    if result.grading_result and result.grading_result.reason == "No assertions":
        return {}
    return {**(result.named_scores or {}), "success": result.success, "score": result.score}
