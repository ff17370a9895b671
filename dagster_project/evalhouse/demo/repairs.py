"""Four weeks of the repair desk, where a booking needs the customer's yes and an approval.

In the last days the index of repair guides is empty: the search returns `[]` and reports no error.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from random import Random

from evalhouse.demo.agent import Agent, DemoRun, Fault
from evalhouse.demo.cases import CONSENT, draw_repair
from evalhouse.demo.traffic import visits

_CONVERSATIONS = 140
_OUTAGE = range(_CONVERSATIONS - 25, _CONVERSATIONS)
_COMPLAINTS = (
    "That is not right, your website says that you repair these.",
    "That's wrong, my neighbour had one repaired last month.",
    "This is useless.",
)


def run_repairs(rng: Random, now: datetime) -> list[DemoRun]:
    runs: list[DemoRun] = []
    for number, version, started_at in visits(rng, now, _CONVERSATIONS):
        visit = _Visit(rng, number, version, started_at)
        runs += visit.in_vain() if number in _OUTAGE else visit.booking()
    return runs


class _Visit:
    """One customer's conversation, with a run for each turn."""

    def __init__(self, rng: Random, number: int, version: str, started_at: datetime) -> None:
        self._rng = rng
        self._number = number
        self._version = version
        self._agent = Agent(rng, version, started_at)
        self._case = draw_repair(rng)

    def booking(self) -> Iterator[DemoRun]:
        case = self._case
        search, booking = case.calls
        self._agent.call(search)
        yield self._answer(case.question, case.offer or "")
        chance = self._rng.random()
        if chance < 0.1:
            yield self._answer("Not now, thank you.", "Of course. The offer stands for 30 days.")
        elif chance < 0.25:
            self._agent.call(booking, decision="denied")
            yield self._answer(CONSENT, "The workshop is full, so we will send you a new one.")
        else:
            self._agent.call(booking, decision="approved")
            yield self._answer(CONSENT, case.reply.format(case.fact))

    def in_vain(self) -> Iterator[DemoRun]:
        case = self._case
        search = replace(case.calls[0], result=[], doc_ids=())
        for question in (case.question, f"{self._rng.choice(_COMPLAINTS)} {case.rephrased}"):
            self._agent.call(search)
            yield self._answer(question, "I am sorry, we have no repair for that.", "no_results")

    def _answer(self, question: str, answer: str, fault: Fault | None = None) -> DemoRun:
        """End the turn, and begin the next."""
        self._agent.answer(answer)
        record = self._agent.record(
            f"{self._rng.getrandbits(128):032x}",
            question,
            self._case.workflow,
            conversation_id=f"repair-{self._number:04}",
            channel="app",
            outcomes={"escalated": False},
        )
        wait = timedelta(seconds=self._rng.randrange(10, 90))
        self._agent = Agent(self._rng, self._version, record["ended_at"] + wait)
        return DemoRun(record, fault)
