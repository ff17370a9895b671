"""The spans of a run that is known only by its messages."""

from collections import defaultdict, deque
from collections.abc import Sequence

from evalhouse.core.records import Message, Span

ROOT_ID = "root"


class OpenCalls:
    """Tool spans that wait for a result. Call ids may be missing, and may be used again."""

    def __init__(self) -> None:
        self._by_id: defaultdict[str | None, deque[Span]] = defaultdict(deque)
        self._turn: deque[Span] = deque()

    def start_turn(self, calls: Sequence[Span]) -> None:
        """Wait for these calls. A reused id means the new call, even if the old is unanswered."""
        for call in calls:
            self._by_id.pop(call.call_id, None)
        for call in calls:
            self._by_id[call.call_id].append(call)
        self._turn = deque(calls)

    def answered_by(self, call_id: str | None) -> Span | None:
        """The first open call with this id, else without one. With no id, the turn's first."""
        for waiting in (self._by_id[call_id], self._by_id[None]) if call_id else (self._turn,):
            while waiting:
                if (call := waiting.popleft()).status == "open":
                    return call
        return None


def transcript_spans(messages: Sequence[Message]) -> list[Span]:
    """The root, then a model span for each assistant turn and a tool span for each request.

    A span's id gives its place: `m2` is the second model turn and `t3` the third tool call.
    The root's status is left to the caller, who knows whether the run has ended.
    """
    root = Span("", ROOT_ID, kind="agent", input_messages=tuple(messages))
    spans = [root]
    open_calls = OpenCalls()
    turn_count = call_count = 0
    for position, message in enumerate(messages, 1):
        if message.role == "assistant":
            turn_count += 1
            spans.append(Span("", f"m{turn_count}", ROOT_ID, "model", output_messages=(message,)))
            # Text beside a tool call is not an answer.
            root.answer = None if message.tool_calls else message.content or ""
            calls = [
                Span("", f"t{number}", ROOT_ID, "tool", name=request.name, status="open",
                     call_id=request.call_id, input=request.arguments)
                for number, request in enumerate(message.tool_calls, call_count + 1)
            ]  # fmt: skip
            if calls:
                call_count += len(calls)
                open_calls.start_turn(calls)
                spans += calls
        elif message.role == "tool":
            if call := open_calls.answered_by(message.tool_call_id):
                call.output = message.content
                if message.is_error:
                    call.status, call.error = "error", message.content
                else:
                    call.status = "ok"
            else:
                spans.append(_stray_result(message, position))
        elif message.role == "user" and root.input is None:
            root.input = message.content
    return spans


def _stray_result(result: Message, position: int) -> Span:
    return Span(
        "",
        f"r{position}",
        ROOT_ID,
        call_id=result.tool_call_id,
        output=result.content,
        defect=f"message {position} is a tool result, but no call before it waits for one",
    )
