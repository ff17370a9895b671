"""What one build may still spend on the judge."""

import math
from collections.abc import Collection

from msgspec.structs import replace

from evalhouse.core.config.judge import Judge
from evalhouse.core.config.sources import Price
from evalhouse.enrich.judges.questions import Call
from evalhouse.enrich.judges.verdicts import Reply

_USUAL_BYTES_PER_TOKEN, _FEWEST_BYTES_PER_TOKEN = 4, 2
_USUAL_TOKENS_PER_VERDICT = 80
_ROUNDING = 1e-12
_SHARE_OF_DEFECTS = 0.1


def left_for_verdicts(judge: Judge) -> Judge:
    """The limits less what is kept back for defects: a tenth of each at most."""
    calls = min(judge.max_defect_calls, int(judge.max_calls * _SHARE_OF_DEFECTS))
    cost = (judge.max_cost_usd or 0) * _SHARE_OF_DEFECTS if calls else 0
    return _less(judge, calls, cost)


def left_for_defects(judge: Judge, calls: int, cost: float) -> Judge:
    """The limits on asking for defects, once the verdicts have taken so much."""
    return _less(judge, max(calls, judge.max_calls - judge.max_defect_calls), cost)


def _less(judge: Judge, calls: int, cost: float) -> Judge:
    dollars = None if judge.max_cost_usd is None else max(judge.max_cost_usd - cost, 0)
    return replace(judge, max_calls=max(judge.max_calls - calls, 0), max_cost_usd=dollars)


class Budget:
    """Counts calls and dollars against the limits of one build.

    A call is reserved at the most that it could cost, and then settled at what it did cost.
    """

    def __init__(self, judge: Judge, price: Price | None) -> None:
        self._judge, self._price = judge, price
        self._max_cost = math.inf if judge.max_cost_usd is None else judge.max_cost_usd
        self._reserved: dict[str, float] = {}
        self._reserved_cost = 0.0
        self._overrun = 1.0
        self.calls, self.spent = 0, 0.0

    def limits(self, share: float) -> tuple[int, float]:
        """The totals of calls and dollars at which `share` of what is left will be used up."""
        calls, cost = self.calls, self.spent + self._reserved_cost
        more_calls = math.ceil(share * (self._judge.max_calls - calls))
        return calls + more_calls, cost + share * (self._max_cost - cost)

    def reserve(self, calls: Collection[Call], limits: tuple[int, float]) -> bool:
        """Reserve all of the calls if they fit within `limits`, or else none. Returns which."""
        costs = {call.key: self.most(call) for call in calls}
        cost = self.spent + self._reserved_cost + sum(costs.values())
        if calls and (self.calls + len(calls) > limits[0] or cost > limits[1] + _ROUNDING):
            return False
        self._reserved |= costs
        self._reserved_cost += sum(costs.values())
        self.calls += len(calls)
        return True

    def settle(self, call: Call, reply: Reply) -> float | None:
        """Replace a call's reservation with its cost, and return that if there is a price.

        A reply that states no usage is charged the most that it could have cost.
        """
        self._reserved_cost -= self._reserved.pop(call.key)
        most = self.most(call)
        if reply.input_tokens is None or reply.output_tokens is None:
            self.spent += most * reply.is_billable
            return None
        cost = self.cost(reply.input_tokens, reply.output_tokens)
        self.spent += cost
        if cost > most > 0:  # The endpoint counts tokens in its own way, so expect that again.
            self._overrun *= cost / most
        return cost if self._price else None

    def repeat(self, call: Call) -> bool:
        """Pay for an attempt whose reply was lost, if that leaves room for all that is reserved."""
        if self.spent + self._reserved_cost + self.most(call) > self._max_cost + _ROUNDING:
            return False
        self.spent += self.most(call)
        return True

    def allows(self, calls: Collection[Call]) -> bool:
        """Whether these reserved calls can still be in flight together, given what was learnt."""
        if self._max_cost == math.inf:
            return True
        return self.spent + sum(map(self.most, calls)) <= self._max_cost + _ROUNDING

    @property
    def needs_probe(self) -> bool:
        """Whether a first call should go alone, to see how the endpoint counts."""
        return self._max_cost < math.inf and not self.spent

    def usual_tokens(self, call: Call) -> tuple[int, int]:
        output = _USUAL_TOKENS_PER_VERDICT * len(call.question.criteria)
        return call.size // _USUAL_BYTES_PER_TOKEN, min(output, self._judge.max_output_tokens)

    def most(self, call: Call) -> float:
        tokens = call.size // _FEWEST_BYTES_PER_TOKEN, self._judge.max_output_tokens
        return self._overrun * self.cost(*tokens)

    def cost(self, input_tokens: int, output_tokens: int) -> float:
        price = self._price
        return (price.input * input_tokens + price.output * output_tokens) / 1e6 if price else 0.0
