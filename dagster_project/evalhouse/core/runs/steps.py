"""What the steps of a run are, and in which order they stand."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from operator import itemgetter

from msgspec import Struct

from evalhouse.core.runs.values import InspectedRun, InspectedSpan

ACTION_KINDS = ("retrieval", "guardrail", "handoff", "approval")
"""The kinds of span that, beside tool calls and failed model calls, say what the agent did."""

DECISIONS = {"ok": "granted", "blocked": "denied", "unclear": "unclear"}
"""What an approval of each status decided."""


class Step(Struct, frozen=True):
    """One thing that was said or done in a run: a message, a tool call or another span.

    Attributes:
        kind: A span's kind, a message's role, or `answer`. Since `tool` is a call, a message in
            that role is a `tool_message`.
        span_id: The span that records it. None if only the run's own row does.
        text: What a message or the answer says. No other step has one.
        input: A call's arguments as JSON, or a span's input. `output` is its counterpart.
        approval: `granted`, `denied` or `unclear`: what was decided of a call, or by an approval.
        span: Its own span, for time and usage. A message has none, and a call may have none.
    """

    kind: str
    span_id: str | None
    text: str | None = None
    name: str | None = None
    status: str = "ok"
    input: str | None = None
    output: str | None = None
    error: str | None = None
    guardrail_action: str | None = None
    is_retry: bool = False
    approval: str | None = None
    span: InspectedSpan | None = None

    @property
    def flag(self) -> str | None:
        """The words to show beside the step: what was decided, and any status but `ok`."""
        if self.kind == "approval" or self.guardrail_action:
            return self.guardrail_action or self.approval or self.status
        decided = f"approval {self.approval}" if self.approval else ""
        return (
            ", ".join(filter(None, [decided, "" if self.status == "ok" else self.status])) or None
        )

    @property
    def documents(self) -> str:
        """The ids of the documents that it retrieved, between commas."""
        return ", ".join(self.span.retrieved_doc_ids or ()) if self.span else ""

    @property
    def is_wrapper(self) -> bool:
        """Whether it is a span that holds other steps, rather than a step of its own."""
        return self.kind in ("agent", "model", "other")


def story(run: InspectedRun) -> list[Step]:
    """The steps as a person reads them: the recorded ones, from the question to the answer.

    The answer stands once. It is last, unless the user went on to reply to it.
    """
    steps = recorded_steps(run)
    if run.input and not any(step.kind == "user" for step in steps):
        steps.insert(0, Step("user", None, run.input))
    if not run.final_output:
        return steps
    answer = Step("answer", run.answer_span_id, run.final_output)
    said = [n for n, s in enumerate(steps) if s.kind == "assistant" and s.text == answer.text]
    place = said[-1] if said else len(steps)
    before, after = steps[:place], steps[place + 1 :]
    has_reply = any(step.kind == "user" for step in after)
    return [*before, answer, *after] if has_reply else [*before, *after, answer]


def earlier_steps(run: InspectedRun) -> list[Step]:
    """What was said in the turns before a production run, unless its own messages repeat them."""
    if sum(message.role == "user" for message in run.messages) > 1:
        return []
    return [
        Step(role, None, text)
        for turn in run.earlier_turns
        for role, text in (("user", turn.input), ("assistant", turn.final_output))
        if text
    ]


def recorded_steps(run: InspectedRun) -> list[Step]:
    """The run's messages, calls and other spans, in the order in which they happened.

    Calls keep the order of their requests, since those that run at once start in any order.
    Judges are shown this order, so a change to it needs a new `PROJECTION_VERSION`.
    """
    others = ((span.position, span_step(span)) for span in run.spans if span.kind != "tool")
    return [step for _, step in sorted([*_conversation(run), *others], key=itemgetter(0))]


def call_steps(run: InspectedRun) -> list[Step]:
    """A step for each tool call, in the order of the requests."""
    tool_spans = {span.span_id: span for span in run.spans if span.kind == "tool"}
    return [
        Step(
            "tool",
            call.span_id,
            name=call.tool_name,
            status=call.tool_call_status,
            input=call.arguments,
            output=call.result,
            error=call.error,
            is_retry=call.is_retry,
            approval=call.approval,
            span=tool_spans.get(call.span_id),
        )
        for call in run.tool_calls
    ]


def span_step(span: InspectedSpan) -> Step:
    return Step(
        span.kind,
        span.span_id,
        name=span.name,
        status=span.status,
        input=span.input,
        output=span.output,
        error=span.error,
        guardrail_action=span.guardrail_action,
        approval=DECISIONS.get(span.status) if span.kind == "approval" else None,
        span=span,
    )


def pair_requests(
    requests: Sequence[Sequence[str] | None], calls: Sequence[str]
) -> list[tuple[int, int | None]]:
    """For each tool that some messages ask for: the place of the message, and that of the call.

    A tool's last requests get its calls. Any others are history, and were called in earlier turns.
    """
    unpaired = defaultdict[str, list[int | None]](list)
    for number, name in enumerate(calls):
        unpaired[name].append(number)
    asked = [(place, name) for place, names in enumerate(requests) for name in names or ()]
    spare = Counter(name for _, name in asked)
    spare.subtract(calls)
    numbers = {name: iter([None] * spare[name] + unpaired[name]) for name in spare}
    return [(place, next(numbers[name])) for place, name in asked]


def _conversation(run: InspectedRun) -> Iterator[tuple[float, Step]]:
    """Yield each message and then the calls that it asked for, and last the calls that none did.

    Each comes with its place among the spans. A tool's message that repeats a result is left out.
    """
    places: dict[str | None, int] = defaultdict(int, {s.span_id: s.position for s in run.spans})
    unasked = dict(enumerate(call_steps(run)))
    requests = defaultdict(list)
    for index, number in pair_requests(
        [message.requested_tools for message in run.messages],
        [call.tool_name for call in run.tool_calls],
    ):
        requests[index].append(number)
    results = {text for call in run.tool_calls for text in (call.result, call.error)}
    agents = {span.span_id for span in run.spans if span.kind == "agent"}
    place = 0.0
    for index, (message, after) in enumerate(zip_longest(run.messages, run.messages[1:])):
        place = max(place, places[message.span_id])
        ends_turn = message.role == "assistant" and after and after.role == "user"
        if ends_turn and message.span_id in agents and after.span_id in agents:
            # An answer that a turn's root records comes after the spans of that turn.
            place = max(place, places[after.span_id] - 0.5)
        kind = "tool_message" if message.role == "tool" else message.role
        if message.content and not (kind == "tool_message" and message.content in results):
            yield place, Step(kind, message.span_id, message.content)
        for number in requests[index]:
            if number is not None:
                call = unasked.pop(number)
                place = max(place, places[call.span_id])
                yield place, call
    yield from ((places[call.span_id], call) for call in unasked.values())
