"""Adds to a written run the tools whose spans came after it, so that no call goes ungraded."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from evalhouse.agents.conversation import Turn
from evalhouse.agents.telemetry.matching import Received
from evalhouse.core.records import Span
from evalhouse.core.values import Json
from evalhouse.ingest.redacted import redacted_spans
from evalhouse.ingest.redaction.redactor import Redactor
from evalhouse.readers.runs import received


@dataclass
class Shown:
    """What a written run knows of its tools.

    Attributes:
        span_ids: Those of its tools' spans.
        without_span: The calls that only its reply told of.
    """

    span_ids: set[str]
    without_span: Counter[str | None]
    states_steps: bool

    @classmethod
    def of(cls, turn: Turn, arrived: Received) -> "Shown":
        tools = [span for span in arrived.spans if span.kind == "tool"]
        others = turn.result.tools - Counter(span.name for span in tools)
        return cls({span.span_id for span in tools}, others, turn.result.states_steps)

    def lacking(self, spans: Sequence[Span]) -> list[Span]:
        """The spans that are not yet taken, if any is of a call that the run does not show."""
        new = [span for span in spans if span.span_id not in self.span_ids]
        self.span_ids.update(span.span_id for span in new)
        names = Counter(span.name for span in new)
        is_known = names <= self.without_span
        self.without_span -= names
        return [] if is_known else new


def with_late_tools(spans: Sequence[Span], shown: Shown, redactor: Redactor, run: Json) -> Json:
    """The run with these spans too. One whose parent it lacks stands right under the call."""
    before = run.get(received.KEY, {"spans": [], "is_whole": shown.states_steps})
    known = {span["span_id"] for span in before["spans"]}
    for span in spans:
        span.parent_span_id = span.parent_span_id if span.parent_span_id in known else None
    late = received.as_json(redacted_spans(spans, redactor), before["is_whole"])
    return run | {received.KEY: late | {"spans": before["spans"] + late["spans"]}}
