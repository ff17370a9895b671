"""A run's `events` as spans. An event out of place becomes a span's defect."""

from collections import defaultdict, deque
from functools import lru_cache
from typing import Any

from evalhouse.core.errors import BadRecordError, suggest
from evalhouse.core.records import Message, Span, ToolRequest
from evalhouse.core.values import Json, first
from evalhouse.readers.runs.event_fields import (
    EVENT_TYPES,
    KINDS,
    TYPE_KEYS,
    fill_event,
    take_first,
)
from evalhouse.readers.runs.fields import checked, text
from evalhouse.readers.runs.verdicts import CHECKS, word
from evalhouse.readers.tables.cells import shown
from evalhouse.readers.transcript import ROOT_ID

_CLOCK_SKEW_NS = 10**9
_ABOUT_A_CALL = {"argument_validated", "effect_claimed", "effect_completed"}


class EventLog:
    """Reads one run's events in order, and ties each to the tool call that it is about."""

    def __init__(self, root: Span, run_id: str | None) -> None:
        self.root = root
        self.spans: list[Span] = []
        self._said: list[Message | Span] = []
        self._unheard: list[Message] = []  # a model's last words, which a user may reply to
        self._pending: set[str | None] = set()
        self.has_ended = False
        self._by_id: dict[str | None, Span] = {None: root, run_id: root, ROOT_ID: root}
        self._calls: defaultdict[tuple[str, Any], deque[Span]] = defaultdict(deque)
        self._latest_call: Span | None = None
        self._refused: set[str] = set()

    def add(self, event: Any) -> None:
        """Add the event as a span, taking its fields out of it."""
        if not isinstance(event, dict):
            raise BadRecordError(f"it must be an object with a 'type', not {shown(event)}.")
        stated = take_first(event, TYPE_KEYS)
        is_own_word = type(stated) is str and stated in KINDS
        kind = stated if is_own_word else EVENT_TYPES.get(word(stated), "")
        span = Span("", f"event-{len(self.spans) + 1}", None, KINDS.get(kind, "other"))
        if not kind:
            span.name = None if stated is None else checked("type", text, stated)
            span.defect = _unknown_type(span.name)
        if "id" in event or "span_id" in event or "event_id" in event:
            self._take_id(span, event, kind)
        fill_event(span, event, kind)
        self._link(span)
        if kind == "tool_requested":
            self._request(span)
        elif kind in _ABOUT_A_CALL or kind in CHECKS:
            self._follow_up(span)
        elif kind:
            self._narrate(kind, span)
        self.spans.append(span)

    def finish(self) -> list[Message]:
        """Mark the calls that still wait for an approval, and give the conversation.

        Where the user replies to the agent, it holds the requests too, so that their order shows.
        """
        for call in (self._by_id[span_id] for span_id in self._pending):
            if call.status == "open":
                call.status = "waiting"
        messages = [each for each in self._said if isinstance(each, Message)]
        if not any(message.role == "user" for message in messages[1:]):
            return messages
        return [each if isinstance(each, Message) else _request_of(each) for each in self._said]

    def _take_id(self, span: Span, event: Json, kind: str) -> None:
        """Set the span's ids. A bare `id` names the event, unless it repeats the id of a call."""
        own, bare = event.pop("span_id", None) or event.pop("event_id", None), event.pop("id", None)
        if bare is not None:
            bare = checked("id", text, bare)
            is_known_call = ("id", bare) in self._calls
            if is_known_call or kind == "tool_requested":
                span.call_id = bare
            if own is None and not is_known_call:
                own = bare
        if own is None:
            return
        if (own := checked("span_id", text, own)) in self._by_id or not own:
            span.defect = f"the id {shown(own)} is already taken. Give each event its own."
        else:
            span.span_id = own

    def _link(self, span: Span) -> None:
        parent = self._by_id.get(span.parent_span_id)
        if parent is None and (calls := self._calls.get(("id", span.parent_span_id))):
            parent = calls[-1]
        if parent is None:
            span.defect = f"its parent {shown(span.parent_span_id)} is no earlier event"
        span.parent_span_id = (parent or self.root).span_id
        self._by_id[span.span_id] = span

    def _request(self, call: Span) -> None:
        call.call_id = call.call_id or call.span_id
        if call.name is None:
            call.defect = "the tool call has no 'name'"
        if call.call_id in self._refused and call.status == "open":
            self._refused.remove(call.call_id)
            call.status = "blocked"
        self._calls["id", call.call_id].append(call)
        self._calls["name", call.name].append(call)
        if (work_id := _work_id(call)) is not None:
            self._calls["work", work_id].append(call)
        self._latest_call = call
        self._said.append(call)
        self._unheard = []

    def _call_of(self, event: Span) -> Span | None:
        """The first open call that the event's surest reference fits, else the last that fits."""
        parent = self._by_id[event.parent_span_id]
        key: tuple[str, Any]
        if event.call_id is not None:
            key = ("id", event.call_id)
        elif parent.kind == "tool":
            return parent
        elif (work_id := _work_id(event)) and ("work", work_id) in self._calls:
            key = ("work", work_id)
        elif tool := _tool_named_by(event):
            key = ("name", tool)
        else:
            return self._latest_call
        calls = self._calls.get(key)
        while calls and len(calls) > 1 and calls[0].status != "open":
            calls.popleft()
        return calls[0] if calls else None

    def _follow_up(self, event: Span) -> None:
        call = self._call_of(event)
        if event.kind in CHECKS and call and call.status != "open" and event.call_id is None:
            call = None  # A check that names no call is about a later one, or about the answer.
        if call is None:
            if event.kind in _ABOUT_A_CALL and (event.kind != "effect_claimed" or event.call_id):
                event.defect = f"{event.kind} comes before any tool_requested that it could follow"
            elif event.status == "blocked" and event.call_id:
                self._refused.add(event.call_id)
            return
        event.call_id = call.call_id
        if event.status == "waiting":
            self._pending.add(call.span_id)
        elif event.kind == "approval":
            self._pending.discard(call.span_id)
        if event.kind != "guardrail":
            event.name = call.name
        lead_ns = call.started_ns - event.started_ns if call.started_ns and event.started_ns else 0
        if lead_ns >= _CLOCK_SKEW_NS and event.kind in _ABOUT_A_CALL:
            event.defect = f"{event.kind} has an earlier time than its tool_requested"
        if event.kind == "effect_completed":
            # What ran, ran: a completion overrules any refusal before it.
            call.status, call.output, call.error = event.status, event.output, event.error
            call.ended_ns = event.ended_ns or event.started_ns or call.ended_ns
            call.latency_ms = call.latency_ms if event.latency_ms is None else event.latency_ms
        elif call.status == "open" and _stops_a_call(event):
            call.status, call.error = "blocked", event.error

    def _narrate(self, kind: str, span: Span) -> None:
        if kind == "model_call":
            replies = span.output_messages or ()
            self._unheard = [each for each in replies if each.content and not each.tool_calls]
        elif kind == "user_message":
            self._said += [*self._unheard, Message("user", span.input)]
            self._unheard = []
        elif kind == "answer" and span.parent_span_id == ROOT_ID:
            self.root.answer = span.output or ""
            self._said.append(Message("assistant", span.output))
            self._unheard = []
        elif kind == "answer":
            self._by_id[span.parent_span_id].answer = span.output
        elif kind == "error":
            span.status = "error"
            self.root.error = self.root.error or span.error or "error"
        elif kind == "end":
            self.has_ended = True
        if span.kind == "other" and span.name is None:
            span.name = kind


@lru_cache(maxsize=64)
def _unknown_type(stated: str | None) -> str:
    if stated is None:
        return "the event has no 'type'"
    return (
        f"{shown(stated)} is not an event type. {suggest(stated[:40], set(EVENT_TYPES.values()))}"
    )


def _request_of(call: Span) -> Message:
    request = ToolRequest(call.call_id, call.name or "unknown", call.input)
    return Message("assistant", tool_calls=(request,))


def _work_id(span: Span) -> str | None:
    work_id = (span.attributes or {}).get("work_id")
    return None if work_id is None else str(work_id)


def _tool_named_by(event: Span) -> str | None:
    """The tool that the event is about. A guardrail names it under `tool`, not `name`."""
    if event.kind != "guardrail":
        return event.name
    tool = first(event.attributes or {}, "tool", "tool_name")
    return None if tool is None else str(tool)


def _stops_a_call(event: Span) -> bool:
    is_invalid = event.kind == "argument_validated" and event.status == "error"
    return is_invalid or event.status == "blocked"
