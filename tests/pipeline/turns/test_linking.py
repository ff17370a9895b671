"""Which traces are one run, on the facts alone."""

from itertools import zip_longest

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhouse.pipeline.turns.linking import Trace, link


def turns(name, count, *, sends_history=True, first="Refund", **facts):
    """NAME1, NAME2, ... Trials share their questions, and differ in their answers."""
    return [
        Trace(
            f"{name}{n}",
            first_message=first if sends_history or n == 1 else f"question {n}",
            question=hash(first) if n == 1 else n,
            last_answer=hash((name, n - 1)) if sends_history and n > 1 else None,
            answer=hash((name, n)),
            asked=n if sends_history else 1,
            said=n if sends_history else 1,
            opening_length=2 * n - 1 if sends_history else 1,
            **{"trial": "t", "task_message": "Refund"} | facts,
        )
        for n in range(1, count + 1)
    ]


def resumption(paused):
    length = paused.opening_length + 2
    return paused._replace(
        turn_id=f"{paused.turn_id}r", opens_with_result=True, opening_length=length
    )


def runs(traces):
    """Each run as its traces' names, with a ! if it lacks turns."""
    found = {}
    for each in link(traces):
        found.setdefault((each.run_id, each.lacks_turns), []).append(each.turn_id)
    return sorted(" ".join(names) + "!" * lacks for (_, lacks), names in found.items())


@given(st.lists(st.integers(1, 5), min_size=1, max_size=4), st.booleans())
def test_trials_that_share_a_conversation_id_stay_apart(lengths, sends_history):
    trials = [turns(name, n, sends_history=sends_history) for name, n in zip("abcd", lengths)]  # noqa: B905
    expected = [" ".join(each.turn_id for each in trial) for trial in trials]
    assert runs([each for trial in trials for each in trial]) == expected
    if sends_history:
        at_once = [each for step in zip_longest(*trials) for each in step if each]
        assert runs(at_once) == expected


A, B = turns("a", 3), turns("b", 3)
LIVE = turns("p", 3, trial=None)
EXAMPLES = [
    each._replace(asked=3, said=3, opening_length=5, first_message="An example")
    for each in (A[0], B[0])
]
CASES = {
    "a lost first turn": (A[1:], ["a2 a3!"]),
    "the same, with no task to tell": (turns("a", 3, task_message=None)[1:], ["a2 a3!"]),
    "a history that the task gives": (turns("a", 3, task_message="")[1:], ["a2 a3"]),
    "a lost middle turn": ([A[0], A[2]], ["a1 a3!"]),
    "a second trial that lost its first turn": ([*A, *B[1:]], ["a1 a2 a3", "b2 b3!"]),
    "a whole trial after one that lost its first turn": ([*A[1:], *B], ["a2 a3!", "b1 b2 b3"]),
    "a prompt's examples are no lost turns": (EXAMPLES, ["a1", "b1"]),
    "a user who opens in other words": (
        [*A, *turns("b", 2, first="Money back")],
        ["a1 a2 a3", "b1 b2"],
    ),
    "a pause in a suite": ([A[0], resumption(A[0]), A[1]], ["a1 a1r a2"]),
    "a pause in production": ([LIVE[0], resumption(LIVE[0]), LIVE[1]], ["p1 p1r", "p2"]),
    "a resumption whose pause is lost": ([LIVE[0], resumption(LIVE[1])], ["p1", "p2r"]),
    "production after a gap": ([LIVE[0], LIVE[2]], ["p1", "p3!"]),
    "production that starts midway": (LIVE[1:], ["p2!", "p3!"]),
    "later turns that name no task": (
        [A[0], A[1]._replace(trial=None, may_be_suite=True)],
        ["a1 a2"],
    ),
    "a first turn that crashed before any message, and its retry": (
        [Trace("x", "t", has_crashed=True), *turns("a", 3, sends_history=False)],
        ["a1 a2 a3", "x"],
    ),
    "traces without content": ([Trace("a", "t"), Trace("b", "t")], ["a", "b"]),
    "whole transcripts": (
        [each._replace(is_transcript=True) for each in (A[2], B[2])],
        ["a3", "b3"],
    ),
}


@pytest.mark.parametrize(("traces", "expected"), CASES.values(), ids=CASES)
def test_runs(traces, expected):
    assert runs(traces) == expected


def test_a_turn_that_crashed_ends_the_attempt_and_a_pause_does_not():
    crashed = A[1]._replace(has_crashed=True, answer=None)

    def closing(traces):
        return [each.turn_id for each in link(traces) if each.is_closing]

    assert closing([A[0], crashed, A[2]]) == ["a2"]
    assert closing([A[0], crashed, resumption(A[1]), A[2]]) == ["a3"]


def test_turns_that_are_named_after_the_first_join_it_though_the_user_repeats_it():
    [first] = turns("a", 1)
    assert runs([first, first._replace(turn_id="a1/2")]) == ["a1 a1/2"]


@pytest.mark.parametrize("sends_history", [True, False])
def test_an_attempt_with_fewer_turns_than_its_task_lacks_some_unless_it_crashed(sends_history):
    whole = turns("a", 3, sends_history=sends_history, task_length=3)
    assert (runs(whole), runs(whole[:2]), runs(whole[:1])) == (["a1 a2 a3"], ["a1 a2!"], ["a1!"])
    assert runs([whole[0], whole[1]._replace(has_crashed=True)]) == ["a1 a2"]
