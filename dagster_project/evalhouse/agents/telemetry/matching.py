"""Ties the spans that arrive to the calls that made them, and never guesses.

A span is a call's if it is in the trace that the call's `traceparent` began. It also is if it
started during the call, and its trace came from the call's worker or names its conversation.
"""

import secrets
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from evalhouse.agents.telemetry.completeness import has_gap, has_server_span, lacks_messages
from evalhouse.core.records import Record, Rejection, Span
from evalhouse.core.text import counted

WORKER_ATTRIBUTE = "evalhouse.worker"
MAX_HELD_SPANS = 200_000

_QUIET_NS = 250_000_000
_CLOCK_STEP_NS = 1_000_000  # Some SDKs round a span's start down to a millisecond.


@dataclass(eq=False)
class Marks:
    """What a call's spans are known by. It starts when it is made."""

    worker: str
    conversation_id: str
    trace_id: str = field(default_factory=lambda: secrets.token_hex(16))
    span_id: str = field(default_factory=lambda: secrets.token_hex(8))
    started_ns: int = field(default_factory=time.time_ns)
    ended_ns: int = 0
    has_lost_spans: bool = False

    @property
    def traceparent(self) -> str:
        return f"00-{self.trace_id}-{self.span_id}-01"


@dataclass(frozen=True)
class Received:
    """A call's spans. Those that stood right under the call have no parent."""

    spans: list[Span] = field(default_factory=list)
    is_whole: bool = True


@dataclass
class _Trace:
    spans: dict[tuple[str, str], Span] = field(default_factory=dict)  # An exporter may retry.
    arrived_ns: int = 0


class Arrivals:
    """The spans that have arrived and have not been taken. Threads share it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._traces: dict[str, _Trace] = {}
        self._held_count = 0
        self._open: set[Marks] = set()
        self._traces_named: dict[str, set[str]] = {}  # by a worker's key or a conversation's id
        self._closed: dict[str, Marks] = {}  # by the trace that the call began
        self._refusals: Counter[str] = Counter()
        self._has_waited_in_vain = self._has_tied = self._is_late = False
        self.has_met_grpc = False

    def expect(self, worker: str, conversation_id: str) -> Marks:
        """Begin a call."""
        with self._lock:
            self._open.add(marks := Marks(worker, conversation_id))
            for name in (worker, conversation_id):
                self._traces_named.setdefault(name, set())
            return marks

    def add(self, worker: str | None, records: Iterable[Record]) -> None:
        """Hold one export's spans. `worker` is the key in the address that it was sent to."""
        with self._lock:
            for record in records:
                if isinstance(record, Rejection):
                    self.refuse(worker, record.reason)
                elif isinstance(record, Span):
                    self._hold(worker, record)

    def refuse(self, worker: str | None, reason: str) -> None:
        """Count spans that were sent and not read, against every call that they may be of."""
        with self._lock:
            self._refusals[reason] += 1
            for marks in self._open:
                marks.has_lost_spans |= worker in (None, marks.worker)

    def is_awaited(self, marks: Marks, seconds: float) -> bool:
        """Whether more spans may come of a call that has ended, from an exporter that batches."""
        with self._lock:
            now, spans = time.time_ns(), self._spans_of(marks)
            self._has_tied |= bool(spans)
            if now >= marks.ended_ns + seconds * 1e9:
                self._has_waited_in_vain |= not spans
                return False
            if not spans:  # An agent that has never sent any is waited for once.
                return self._has_tied or not self._has_waited_in_vain
            arrived_ns = max(self._traces[span.trace_id].arrived_ns for span in spans)
            # A batch that left after the reply holds all that had ended by then.
            is_last = arrived_ns > marks.ended_ns or has_server_span(spans, marks.span_id)
            is_quiet = now >= arrived_ns + _QUIET_NS
            return (
                not (is_last and is_quiet) or has_gap(spans, marks.span_id) or lacks_messages(spans)
            )

    def take(self, marks: Marks) -> Received:
        """End a call, and hand over its spans."""
        with self._lock:
            spans = self._spans_of(marks)
            self._open.discard(marks)
            self._closed[marks.trace_id] = marks
            self._has_tied |= bool(spans)
            for span in spans:
                self._release(span)
                if span.parent_span_id == marks.span_id:
                    span.parent_span_id = None
            return Received(spans, not (marks.has_lost_spans or has_gap(spans, marks.span_id)))

    def take_late_tools(self) -> Iterator[tuple[Marks, list[Span]]]:
        """Hand over the spans of tools that arrived after their call was taken."""
        with self._lock:
            for marks in list(self._closed.values()) if self._traces else ():
                if tools := [span for span in self.take(marks).spans if span.kind == "tool"]:
                    self._is_late = True
                    yield marks, tools

    def abandon(self) -> None:
        """End the calls that were given up."""
        for marks in list(self._open):
            self.take(marks)

    def causes(self) -> Iterator[str]:
        """Why spans may be missing, as far as is known, each with its remedy."""
        with self._lock:
            for reason, count in self._refusals.most_common(3):
                yield f"{counted(count, 'export')} could not be read. {reason}"
            if self.has_met_grpc:
                yield (
                    "The agent exports by gRPC, and evalhouse takes OTLP over HTTP. Use the HTTP "
                    "exporter, or set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf."
                )
            named = set().union(*self._traces_named.values())
            if self._is_late or named.intersection(self._traces):
                yield (
                    "Some spans came too late. Set OTEL_BSP_SCHEDULE_DELAY=200 for the agent, or "
                    "raise agent.span_wait_seconds."
                )
            elif self._traces:
                yield (
                    f"{counted(len(self._traces), 'trace')} belonged to no call. Have the server "
                    "continue the request's `traceparent`, as OpenTelemetry's HTTP instrumentation "
                    "does, or put the request's `conversation_id` on a span."
                )

    def _hold(self, worker: str | None, span: Span) -> None:
        if span.trace_id in self._closed:
            self._is_late = self._has_tied = True
            if span.kind != "tool":
                return
        if self._held_count >= MAX_HELD_SPANS:
            self.refuse(worker, f"Over {MAX_HELD_SPANS:,} spans were waiting. Export fewer.")
            return
        trace = self._traces.setdefault(span.trace_id, _Trace())
        self._held_count += (span.span_id, span.part) not in trace.spans
        trace.spans[span.span_id, span.part] = span
        trace.arrived_ns = time.time_ns()
        stated = (span.resource or {}).get(WORKER_ATTRIBUTE)
        for name in (worker, stated, *(span.attributes or {}).values()):
            if type(name) is str and name in self._traces_named:
                self._traces_named[name].add(span.trace_id)

    def _release(self, span: Span) -> None:
        trace = self._traces[span.trace_id]
        del trace.spans[span.span_id, span.part]
        self._held_count -= 1
        if not trace.spans:
            del self._traces[span.trace_id]

    def _spans_of(self, marks: Marks) -> list[Span]:
        spans = [*self._traces.get(marks.trace_id, _Trace()).spans.values()]
        others = {each.trace_id for each in self._open}
        names = marks.worker, marks.conversation_id
        for name in names:
            self._traces_named[name] &= self._traces.keys()
        for trace_id in sorted(set().union(*map(self._traces_named.__getitem__, names)) - others):
            held = self._traces[trace_id].spans.values()
            during = {span.span_id for span in held if not span.part and _is_during(span, marks)}
            spans += (span for span in held if span.span_id in during)
        return spans


def _is_during(span: Span, marks: Marks) -> bool:
    started = span.started_ns or 0
    rounding = _CLOCK_STEP_NS if started % _CLOCK_STEP_NS == 0 else 0
    return marks.started_ns - rounding <= started <= marks.ended_ns
