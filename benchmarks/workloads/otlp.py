"""A seeded, synthetic support agent, as OTLP/JSON lines in the GenAI conventions.

A run is an agent span over alternating model and tool spans, and each model span repeats the
conversation so far. Lines are put together as text, which is several times faster than encoding
objects, and safe because no generated word needs escaping.
"""

import random
from collections.abc import Sequence
from functools import cache
from pathlib import Path

TOOLS = ("lookup_order", "search_policy", "check_stock", "track_parcel", "update_address")
WORKFLOWS = ("billing", "shipping", "returns", "account")
LANGUAGES = ("en", "de", "ja")
START_NS = 1_796_083_200 * 10**9  # 2026-12-01T00:00:00Z
RUNS_PER_LINE = 8
MAX_SPANS_PER_LINE = 128

_WORDS = (  # noqa: SIM905
    "order parcel refund policy delivery invoice account address warranty stock carrier label "
    "return charge credit receipt the a is was will has not for with from after before today "
    "friday late shipped pending damaged missing please check confirm update cancel arrive within"
).split()


def write_otlp(
    path: Path,
    runs: int,
    seed: int = 0,
    *,
    versions: Sequence[str] = ("v1", "v2"),
    tool_calls: int = 3,
    result_chars: int = 80,
    email_share: float = 0.05,
    workflows: Sequence[str] = WORKFLOWS,
    has_tasks: bool = True,
    first_task: int = 0,
    start_ns: int = START_NS,
) -> int:
    """Writes `runs` runs, each version taking the same tasks, and returns the number of spans.

    Args:
        seed: Files with different seeds share no trace ids.
        tool_calls: The mean for a run, give or take one. Each adds a tool span and a model span.
        result_chars: The length of the text in a tool's result.
        email_share: The share of texts that hold an email address.
        has_tasks: Without a task id, a run counts as production.
    """
    agent = _Agent(random.Random(seed), tool_calls, result_chars, email_share, workflows, has_tasks)
    span_count = 0
    batch_size = RUNS_PER_LINE * len(versions)
    with path.open("w", encoding="utf-8") as file:
        for first in range(0, runs, batch_size):
            for position, version in enumerate(versions):
                spans = [
                    span
                    for run in range(first + position, min(first + batch_size, runs), len(versions))
                    for span in agent.run(first_task + run // len(versions), start_ns + run * 10**7)
                ]
                for start in range(0, len(spans), MAX_SPANS_PER_LINE):
                    file.write(_line(version, spans[start : start + MAX_SPANS_PER_LINE]))
                span_count += len(spans)
    return span_count


class _Agent:
    def __init__(
        self,
        rng: random.Random,
        tool_calls: int,
        result_chars: int,
        email_share: float,
        workflows: Sequence[str],
        has_tasks: bool,
    ) -> None:
        self.rng = rng
        self.tool_calls = tool_calls
        self.result_chars = result_chars
        self.email_share = email_share
        self.workflows = workflows
        self.has_tasks = has_tasks
        self.prose = _prose(50_000 + result_chars)

    def run(self, task: int, start_ns: int) -> list[str]:
        rng = self.rng
        trace_id, root_id = f"{rng.getrandbits(128):032x}", f"{rng.getrandbits(64):016x}"
        spans: list[str] = []
        now = start_ns

        def add_step(name: str, attributes: str, status: str = "{}") -> None:
            nonlocal now
            started, now = now, now + 10**7 + rng.getrandbits(29)
            ids = f'"spanId":"{rng.getrandbits(64):016x}","parentSpanId":"{root_id}"'
            spans.append(_span(trace_id, ids, name, started, now, attributes, status))

        question = f"About order A{task}: {self._text(60, random.Random(task))}"
        history = _message("user", _text_part(question)) + "}"
        for step in range(max(0, self.tool_calls + rng.randint(-1, 1))):
            tool, call_id = TOOLS[(task + step) % len(TOOLS)], f"call_{rng.getrandbits(48):012x}"
            arguments = rf"{{\"order\":\"A{task}\",\"page\":{step}}}"
            request = _message("assistant", _call_part(call_id, tool, arguments))
            add_step("chat gpt-4o-mini", self._chat(history, request, "tool_call"))
            result = self._text(self.result_chars, rng)
            status = '{"code":2,"message":"timed out"}' if rng.random() < 0.02 else "{}"
            add_step(f"execute_tool {tool}", _execution(call_id, tool, arguments, result), status)
            history += f",{request}}},{_message('tool', _result_part(call_id, result))}}}"
        answer = _message("assistant", _text_part(self._text(100, rng)))
        add_step("chat gpt-4o-mini", self._chat(history, answer, "stop"))
        root = self._invocation(task)
        ids = f'"spanId":"{root_id}"'
        return [*spans, _span(trace_id, ids, "invoke_agent support", start_ns, now, root, "{}")]

    def _text(self, chars: int, rng: random.Random) -> str:
        start = int(rng.random() * (len(self.prose) - chars))
        text = self.prose[start : start + chars].strip()
        if rng.random() < self.email_share:
            return f"{text} customer{rng.getrandbits(20)}@example.com"
        return text

    def _chat(self, history: str, output: str, finish_reason: str) -> str:
        return _attributes(
            _string("gen_ai.operation.name", "chat"),
            _string("gen_ai.provider.name", "openai"),
            _string("gen_ai.request.model", "gpt-4o-mini"),
            _integer("gen_ai.usage.input_tokens", len(history) // 4),
            _integer("gen_ai.usage.output_tokens", 10 + self.rng.getrandbits(6)),
            _string("gen_ai.input.messages", f"[{history}]"),
            _string(
                "gen_ai.output.messages", rf"[{output},\"finish_reason\":\"{finish_reason}\"}}]"
            ),
        )

    def _invocation(self, task: int) -> str:
        is_success = "true" if self.rng.random() < 0.55 + task % 5 / 10 else "false"
        return _attributes(
            _string("gen_ai.operation.name", "invoke_agent"),
            _string("gen_ai.agent.name", "support"),
            *([_string("task_id", f"task-{task}")] if self.has_tasks else []),
            _string("cohorts.workflow", self.workflows[task % len(self.workflows)]),
            _string("cohorts.language", LANGUAGES[task % len(LANGUAGES)]),
            f'{{"key":"outcomes.success","value":{{"boolValue":{is_success}}}}}',
        )


@cache
def _prose(words: int) -> str:
    """One text for every seed, so that a task asks the same in every file."""
    return " ".join(random.Random(0).choices(_WORDS, k=words))


def _execution(call_id: str, tool: str, arguments: str, result: str) -> str:
    return _attributes(
        _string("gen_ai.operation.name", "execute_tool"),
        _string("gen_ai.tool.name", tool),
        _string("gen_ai.tool.call.id", call_id),
        _string("gen_ai.tool.call.arguments", arguments),
        _string("gen_ai.tool.call.result", result),
    )


def _message(role: str, part: str) -> str:
    """Without its closing brace, since an output goes on with a finish reason."""
    return rf"{{\"role\":\"{role}\",\"parts\":[{part}]"


def _text_part(text: str) -> str:
    return rf"{{\"type\":\"text\",\"content\":\"{text}\"}}"


def _call_part(call_id: str, tool: str, arguments: str) -> str:
    call = rf"\"id\":\"{call_id}\",\"name\":\"{tool}\",\"arguments\":{arguments}"
    return rf"{{\"type\":\"tool_call\",{call}}}"


def _result_part(call_id: str, result: str) -> str:
    return rf"{{\"type\":\"tool_call_response\",\"id\":\"{call_id}\",\"response\":\"{result}\"}}"


def _string(key: str, value: str) -> str:
    return f'{{"key":"{key}","value":{{"stringValue":"{value}"}}}}'


def _integer(key: str, value: int) -> str:
    return f'{{"key":"{key}","value":{{"intValue":"{value}"}}}}'


def _attributes(*attributes: str) -> str:
    return f'"attributes":[{",".join(attributes)}]'


def _span(
    trace_id: str, ids: str, name: str, started: int, ended: int, attributes: str, status: str
) -> str:
    return (
        f'{{"traceId":"{trace_id}",{ids},"name":"{name}","kind":1,"startTimeUnixNano":"{started}",'
        f'"endTimeUnixNano":"{ended}",{attributes},"status":{status}}}'
    )


def _line(version: str, spans: list[str]) -> str:
    resource = _attributes(_string("service.name", "support"), _string("service.version", version))
    scope = f'{{"scope":{{"name":"support"}},"spans":[{",".join(spans)}]}}'
    return f'{{"resourceSpans":[{{"resource":{{{resource}}},"scopeSpans":[{scope}]}}]}}\n'
