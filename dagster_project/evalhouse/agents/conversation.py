"""Plays one trial: the user's messages in order, each as one call of the agent."""

import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from evalhouse.agents.plan import Trial
from evalhouse.agents.pool import Pool
from evalhouse.agents.results import Result, read_reply
from evalhouse.agents.telemetry.matching import Arrivals, Marks
from evalhouse.core.records import Task
from evalhouse.core.values import Json
from evalhouse.readers.tables.tasks import goal_of, turns_of

if TYPE_CHECKING:
    from evalhouse.agents.simulated_user import SimulatedUser


@dataclass(frozen=True)
class Turn:
    """One message of the user, and what the agent made of it. `number` counts from 1."""

    number: int
    question: str
    result: Result
    marks: Marks
    latency_ms: float
    is_flushed: bool


def converse(
    trial: Trial, pool: Pool, arrivals: Arrivals, user: "SimulatedUser | None"
) -> list[Turn]:
    """Play the trial until the user has no more to say, or the agent fails."""
    # New each time, so that a server never takes up a conversation that was interrupted.
    conversation_id = str(uuid.uuid4())
    turns: list[Turn] = []
    messages: list[Json] = []
    with pool.caller() as caller:
        for question in _questions(trial.task, turns, user):
            messages.append({"role": "user", "content": question})
            so_far = {"input": question, "conversation_id": conversation_id, "messages": messages}
            marks = arrivals.expect(caller.key, conversation_id)
            reply = pool.call(caller, trial.offered | so_far, marks)
            marks.ended_ns = time.time_ns()
            result = read_reply(reply, question, is_first=not turns)
            turns.append(
                Turn(len(turns) + 1, question, result, marks, reply.latency_ms, reply.is_flushed)
            )
            if result.error is not None:
                break
            messages += result.added_messages
    return turns


def _questions(task: Task, turns: list[Turn], user: "SimulatedUser | None") -> Iterator[str]:
    """The task's own messages, and then the simulated user's. `turns` grows in between."""
    goal = goal_of(task)
    yield from turns_of(task) or ([] if goal else [task.input or ""])
    while goal and user:
        exchanges = [(turn.question, turn.result.answer or "") for turn in turns]
        if (question := user.next_message(goal, exchanges)) is None:
            return
        yield question
