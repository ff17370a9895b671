"""Sorts the traces of one conversation into runs, from what each trace shows of its history."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

_LOST_TURN = "A turn of the conversation is missing."
_SHORTEST_QUOTE = 20  # a shorter text may be within a message by chance


class Trace(NamedTuple):
    """A trace that names a conversation. Its *opening* is what its first model call was sent.

    Attributes:
        turn_id: Its run's id, were it a run alone.
        trial: Its version, task and trial in a suite, and None in production.
        may_be_suite: It states neither a task nor an origin.
        first_message: The first thing that a user says in it. None in production.
        question: A hash of the opening's last user message, or else of its input.
        last_answer: A hash of the last reply before that question.
        answer: A hash of its own answer.
        asked: How many times the user speaks in the opening.
        said: How many user messages it holds in all.
        opening_length: How many messages the opening has.
        opens_with_result: The opening goes on after the question, with a call or its result.
        is_transcript: Its history is among its steps, as in a run that is saved as messages.
        has_ending: It answered, crashed or was blocked.
        task_message: The first message of its task, or '' if the task supplies replies too.
        task_turn: Where its question first stands among its task's `turns`, if it has no history.
        task_length: How many `turns` its task has. 0 if the task has been edited.
        precedes_gap: The turn after it was erased.
        lost_start: The first turn of its conversation was erased.
        kept_run_id: The run that it was part of when its text expired.
        kept_lacks_turns: Whether that run lacked turns.
    """

    turn_id: str
    trial: str | None = None
    may_be_suite: bool = False
    first_message: str | None = None
    question: int | None = None
    last_answer: int | None = None
    answer: int | None = None
    asked: int = 0
    said: int = 0
    opening_length: int = 0
    opens_with_result: bool = False
    is_transcript: bool = False
    has_steps: bool = True
    has_ending: bool = True
    has_crashed: bool = False
    is_broken: bool = False
    task_message: str | None = None
    task_turn: int = 0
    task_length: int = 0
    precedes_gap: bool = False
    lost_start: bool = False
    kept_run_id: str | None = None
    kept_lacks_turns: bool = False

    @property
    def has_history(self) -> bool:
        return self.asked > 1


class Link(NamedTuple):
    """Where a trace belongs.

    Attributes:
        run_id: The `turn_id` of its run's first trace.
        trace_number: Its place in that run, from 1.
        turn: The user's turn that it serves, from 1: in its attempt, or in a production
            conversation.
        is_closing: Its answer or error is the run's.
        lacks_turns: Turns of its run, or before it in production, are plainly missing.
        defect: Why its run is incomplete, if the run's spans alone may not show it.
    """

    turn_id: str
    run_id: str
    trace_number: int = 1
    turn: int = 1
    is_closing: bool = True
    lacks_turns: bool = False
    defect: str | None = None


@dataclass(eq=False)
class _Thread:
    """An attempt or a production conversation, as turns. A turn is a trace and its resumptions."""

    turns: list[list[Trace]] = field(default_factory=list)
    said: int = 0  # the most user messages that the stored turns can account for
    first_gap: int | None = None
    questions: set[tuple[int, int | None]] = field(default_factory=set)

    @property
    def last(self) -> Trace:
        return self.turns[-1][-1]

    @property
    def has_gap(self) -> bool:
        return self.first_gap is not None

    def add(self, trace: Trace, *, trusts_history: bool = True) -> None:
        """Take the trace as a resumption of the last turn, or else as the next turn."""
        if self.turns and _resumes(trace, self.last):
            self.turns[-1].append(trace)
            self.said = max(self.said, trace.said)
            return
        shows_gap = trusts_history and not trace.is_transcript and trace.asked > self.said + 1
        follows_erasure = self.last.precedes_gap if self.turns else trace.lost_start
        is_ahead = trace.task_turn > self.said + 1
        if (shows_gap or is_ahead or (follows_erasure and not trace.trial)) and not self.has_gap:
            self.first_gap = len(self.turns)
        self.turns.append([trace])
        self.said = max(self.said + 1, trace.said)
        self.questions.add((trace.asked, trace.question))


class _Waiting:
    """Attempts by how far they have come, since trials may run at the same time."""

    def __init__(self) -> None:
        self._by_state = defaultdict[tuple[int, int | None], list[tuple[_Thread, Trace]]](list)

    def add(self, attempt: _Thread) -> None:
        self._by_state[attempt.last.said, attempt.last.answer].append((attempt, attempt.last))

    def answered_by(self, trace: Trace) -> _Thread | None:
        """The latest attempt whose last answer ends the trace's history, or that it resumes."""
        resumes = trace.opens_with_result
        if not (resumes or trace.has_history):
            return None
        state = (trace.asked, None) if resumes else (trace.asked - 1, trace.last_answer)
        while self._by_state[state]:
            attempt, last = self._by_state[state].pop()
            if attempt.last is last:
                return attempt
        return None


def link(traces: Iterable[Trace]) -> Iterator[Link]:
    """A link for each trace of one conversation. They are given in the order of their starts."""
    trials = defaultdict[str | None, list[Trace]](list)
    trial = None
    for trace in traces:
        goes_on = trace.has_history or trace.opens_with_result or trace.question is None
        if trace.trial or not (trace.may_be_suite and goes_on):
            trial = trace.trial
        trials[trial].append(trace)
    yield from _production_links(trials.pop(None, []))
    for members in trials.values():
        kept = _kept_attempts(each for each in members if each.kept_run_id)
        for attempt in kept + _attempts([each for each in members if not each.kept_run_id]):
            lacks_turns = attempt.has_gap or _stops_short(attempt)
            defect = _LOST_TURN if lacks_turns else None
            yield from _links(attempt.turns, 1, lacks_turns, defect)


def _stops_short(attempt: _Thread) -> bool:
    """Whether the user plainly says less than the task's `turns`, with no crash to explain it."""
    first, has_crashed = attempt.turns[0][0], any(turn[-1].has_crashed for turn in attempt.turns)
    shows_turns = len(attempt.turns) > 1 or first.opening_length > 0
    is_short = attempt.said < first.task_length
    return is_short and shows_turns and not (has_crashed or first.kept_run_id)


def _production_links(traces: list[Trace]) -> Iterator[Link]:
    """Each turn is a run."""
    thread = _Thread()
    for trace in traces:
        thread.add(trace)
    for index, turn in enumerate(thread.turns):
        lacks_turns = thread.first_gap is not None and index >= thread.first_gap
        yield from _links([turn], index + 1, lacks_turns, None)


def _kept_attempts(traces: Iterable[Trace]) -> list[_Thread]:
    """The attempts that these traces made up when their text expired."""
    attempts = defaultdict[str | None, _Thread](_Thread)
    for trace in traces:
        attempts[trace.kept_run_id].add(trace)
        attempts[trace.kept_run_id].first_gap = 0 if trace.kept_lacks_turns else None
    return list(attempts.values())


def _attempts(traces: list[Trace]) -> list[_Thread]:
    """The attempts among the traces of one conversation id, version, task and trial number."""
    if not traces:
        return []
    first = next((each for each in traces if not each.has_history), traces[0])
    # If all traces have a history, it may be a prompt's examples, or be given by the task.
    is_true_start = not (first.has_history and (_opens_task(first) or _goes_on_untold(traces)))
    sends_history = any(each.has_history for each in traces)
    attempts: list[_Thread] = []
    waiting, by_id = _Waiting(), dict[str, _Thread]()
    for trace in traces:
        is_opener = is_true_start and trace.question and _opening(trace) == _opening(first)
        # `evalhouse run` names later turns after the first, so a user may repeat themselves.
        attempt = by_id.get(trace.turn_id.rpartition("/")[0])
        is_opener = is_opener and not attempt
        is_open = attempts and not (attempt or is_opener)
        if is_open and not _is_afresh(trace, first, attempts[-1], sends_history):
            attempt = waiting.answered_by(trace)
            if attempt is None and not _starts_midway(trace, attempts[-1]):
                attempt = attempts[-1]
        if attempt is None:
            attempts.append(attempt := _Thread())
            by_id[trace.turn_id] = attempt
        attempt.add(trace, trusts_history=not is_opener)
        waiting.add(attempt)
    return attempts


def _goes_on_untold(traces: list[Trace]) -> bool:
    """Whether there are several turns, and no task to say how the conversation opens."""
    return traces[0].task_message is None and len({each.asked for each in traces}) > 1


def _is_afresh(trace: Trace, first: Trace, latest: _Thread, sends_history: bool) -> bool:
    """Whether a trace opens an attempt. Where turns carry no history, its words must tell."""
    if trace.has_history or trace.opens_with_result or _resumes(trace, latest.last):
        return False
    return (
        sends_history
        or trace.question is None
        or trace.first_message == first.first_message
        or _opens_task(trace)
    )


def _starts_midway(trace: Trace, latest: _Thread) -> bool:
    """Whether a history that goes on from no attempt is another's, and not the latest's."""
    if not trace.has_history:
        return False
    is_asked_again = (trace.asked, trace.question) in latest.questions
    is_same_turn = latest.last.has_crashed or _resumes(trace, latest.last)
    return trace.is_transcript or (is_asked_again and not is_same_turn)


def _opening(trace: Trace) -> tuple[int | None, int]:
    return trace.question, trace.opening_length


def _opens_task(trace: Trace) -> bool:
    """Whether its first message is the task's, which a prompt may wrap in more text."""
    message, wanted = trace.first_message, trace.task_message
    if message is None or wanted is None:
        return False
    return message == wanted or (len(wanted) >= _SHORTEST_QUOTE and wanted in message)


def _resumes(trace: Trace, last: Trace) -> bool:
    """Whether it goes on with the turn of `last` after a pause, with no new word from the user."""
    if trace.kept_run_id or last.kept_run_id:
        is_same_run = trace.kept_run_id == last.kept_run_id
        return is_same_run and (trace.opens_with_result or not trace.asked)
    if trace.question is None:
        is_waiting = last.question is not None and not last.has_ending
        return trace.opens_with_result or (trace.has_steps and is_waiting)
    return (
        trace.opens_with_result
        and last.question in (trace.question, None)
        and trace.asked <= max(last.said, 1 if last.question else trace.asked)
        and trace.opening_length > last.opening_length
    )


def _links(
    turns: list[list[Trace]], first_turn: int, lacks_turns: bool, defect: str | None
) -> Iterator[Link]:
    """The links of one run. A trace that was resumed may end in any state: it only paused."""
    endings = [turn[-1] for turn in turns]
    closing = next((each for each in endings if each.has_crashed), endings[-1])
    broken = next((n for n, each in enumerate(endings, 1) if each.is_broken), None)
    if broken and len(turns) > 1 and not defect:
        defect = f"The trace of turn {broken} is broken."
    members = [(n, each) for n, turn in enumerate(turns, first_turn) for each in turn]
    run_id = turns[0][0].turn_id
    for number, (turn, trace) in enumerate(members, 1):
        yield Link(trace.turn_id, run_id, number, turn, trace is closing, lacks_turns, defect)
