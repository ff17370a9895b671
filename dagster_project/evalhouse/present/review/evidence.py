"""A run as a reviewer may see it: what was said and done, in order, and no verdict on it."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

from evalhouse.core.runs import InspectedRun, load_runs
from evalhouse.core.runs.tree import run_tree
from evalhouse.core.runs.values import Span
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.steps import UNPUBLISHED_STEPS
from evalhouse.core.text import printable
from evalhouse.present.review.blinding import Blindfold

MAX_TEXT_LENGTH = 100_000
_EARLIER_TURNS = 5

_EARLIER = """
select earlier.input, earlier.final_output
from agent_runs as shown
inner join agent_runs as earlier using (conversation_id, origin)
where
    shown.run_id = ?
    and earlier.tenant is not distinct from shown.tenant
    and earlier.started_at < shown.started_at
order by earlier.started_at desc, earlier.run_id
limit ?
"""


@dataclass(frozen=True)
class Step:
    """A message, under its role, or an action, under its span's kind.

    Attributes:
        span_id: Not for showing, since it may name the version. None outside the run's spans.
        texts: By caption. A message's caption is empty.
    """

    span_id: str | None
    kind: str
    texts: dict[str, str]
    name: str = ""
    status: str = ""


@dataclass(frozen=True)
class Evidence:
    """`earlier` is the conversation before this run. `ideal` is its task's."""

    earlier: list[Step]
    steps: list[Step]
    ideal: str | None
    is_whole: bool


def load_evidence(db: Connection, run_ids: list[str], blindfold: Blindfold) -> dict[str, Evidence]:
    return {
        run_id: Evidence(
            earlier=[_blind(step, blindfold) for step in _earlier(db, run)],
            steps=[_blind(step, blindfold) for step in _steps(run)],
            ideal=_ideal(db, run, blindfold),
            is_whole=run.summary.trace_status == "ok",
        )
        for run_id, run in load_runs(db, run_ids, steps_only=True).items()
    }


def _steps(run: InspectedRun) -> list[Step]:
    """The answer follows the actions, though its span may have been the first to start."""
    summary = run.summary
    steps = list(_recorded_steps(run))
    if not run.has_steps:
        steps = [Step(None, "missing_steps", {"": f"They are {UNPUBLISHED_STEPS}."})]
    if summary.input and not any(step.kind == "user" for step in steps):
        steps.insert(0, Step(None, "user", {"": summary.input}))
    if not summary.final_output:
        return steps
    answer = Step(summary.answer_span_id, "answer", {"": summary.final_output})
    said = [n for n, s in enumerate(steps) if s.kind == "assistant" and s.texts == answer.texts]
    place = said[-1] if said else len(steps)
    before, after = steps[:place], steps[place + 1 :]
    has_reply = any(step.kind == "user" for step in after)
    return [*before, answer, *after] if has_reply else [*before, *after, answer]


def _recorded_steps(run: InspectedRun) -> Iterator[Step]:
    spans = sorted((node.span for node in run_tree(run).nodes), key=lambda span: span.position)
    said = _messages_before(spans, run)
    calls = {call.span_id: call for call in run.tool_calls}
    tool_span_ids = {span.span_id for span in run.spans if span.kind == "tool"}
    known = {run.summary.input, run.summary.final_output}
    for index, span in enumerate(spans):
        yield from said[index]
        if span.span_id in tool_span_ids and (call := calls.get(span.span_id)):
            status = call.tool_call_status
            span = replace(span, input=call.arguments, output=call.result, status=status)
        if step := _action(span, known, has_messages=bool(run.messages)):
            yield step
    yield from said[len(spans)]


def _messages_before(spans: list[Span], run: InspectedRun) -> defaultdict[int, list[Step]]:
    """By index in `spans`. If one span holds the whole chat, calls fall between its turns."""
    index_of = {span.span_id: index for index, span in reversed(list(enumerate(spans)))}
    tools = [index for index, span in enumerate(spans) if span.kind == "tool"]
    requests = [len(json.loads(message.tool_calls or "[]")) for message in run.messages]
    is_chat = len({message.span_id for message in run.messages}) == 1 and sum(requests) == len(
        tools
    )
    tools.append(len(spans))
    results = {text for call in run.tool_calls for text in (call.result, call.error)}
    said = defaultdict(list)
    for message, earlier in zip(run.messages, accumulate(requests, initial=0), strict=False):
        if message.content and not (message.role == "tool" and message.content in results):
            index = tools[earlier] if is_chat and earlier else index_of[message.span_id]
            said[index].append(Step(message.span_id, message.role, {"": message.content}))
    return said


def _action(span: Span, known: set[str | None], *, has_messages: bool) -> Step | None:
    """None for a span that only wraps others, or repeats what the messages say."""
    is_wrapper = span.kind in ("agent", "model", "other")
    texts = {"input": span.input, "output": span.output}
    if is_wrapper:
        is_repeat = has_messages and span.kind != "other"
        texts = {key: text for key, text in texts.items() if not is_repeat and text not in known}
    texts |= {"documents": ", ".join(span.retrieved_doc_ids or ()), "error": span.error}
    shown = {caption: text for caption, text in texts.items() if text}
    status = span.guardrail_action or ("error" if span.status == "error" else "")
    if span.kind == "tool":
        status = span.status
    if is_wrapper and not shown and not status:
        return None
    name = "" if span.kind in ("agent", "model") else span.name or ""
    return Step(span.span_id, span.kind, shown, name, status)


def _earlier(db: Connection, run: InspectedRun) -> Iterator[Step]:
    summary = run.summary
    if not summary.conversation_id or summary.origin != "production":
        return
    turns = db.execute(_EARLIER, [summary.run_id, _EARLIER_TURNS])
    for turn in reversed(turns.fetchall()):
        said = zip(("user", "assistant"), turn, strict=True)
        yield from (Step(None, role, {"": text}) for role, text in said if text)


def _ideal(db: Connection, run: InspectedRun, blindfold: Blindfold) -> str | None:
    query = "select ideal from tasks where task_id = ? and ideal is not null"
    found = db.execute(query, [run.summary.task_id]).fetchall() if run.summary.task_id else None
    return _shown(found[0][0], blindfold) if found else None


def _blind(step: Step, blindfold: Blindfold) -> Step:
    texts = {caption: _shown(text, blindfold) for caption, text in step.texts.items()}
    return replace(step, name=_shown(step.name, blindfold), texts=texts)


def _shown(text: str, blindfold: Blindfold) -> str:
    return cut(printable(blindfold.text(text.replace("\r\n", "\n"))), MAX_TEXT_LENGTH)


def cut(text: str, length: int) -> str:
    """Keeps both ends, since a long text's conclusion matters as much as its opening."""
    if len(text) <= length:
        return text
    half = length // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters left out]\n{text[-half:]}"
