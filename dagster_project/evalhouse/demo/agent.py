"""A scripted support agent, which handles a case well or with a chosen fault."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from random import Random
from typing import Any, Literal

from evalhouse.demo.cases import CONSENT, Call, Case, refund

Fault = Literal["misread", "guess", "refund", "loop", "outage", "no_results"]

_TIMEOUT = "timeout: the service did not answer within 3 s"
_MODEL = "support-model-1"
_USD_PER_INPUT_TOKEN = 2.5e-6
_USD_PER_OUTPUT_TOKEN = 10e-6
_PROMPT_TOKENS = {"v1": 640, "v2": 590, "v3": 560}
_LOOP_LENGTH = 4
_WORK = {"issue_refund": "refund", "book_repair": "repair"}
TOOL_VERSIONS = {"lookup_order": "2.3", "search_policy": "1.10", "search_manuals": "3"}


@dataclass(frozen=True)
class DemoRun:
    """A run in the project's own format, beside the truth that reviewers and judges estimate."""

    record: dict[str, Any]
    fault: Fault | None


class Agent:
    """Writes the events of one run, with a clock and a context that grow as it works."""

    def __init__(self, rng: Random, version: str, started_at: datetime) -> None:
        self._rng = rng
        self._version = version
        self._started_at = self._clock = started_at
        self._context_tokens = _PROMPT_TOKENS[version] + rng.randrange(10, 40)
        self._call_count = 0
        self._events: list[dict[str, Any]] = []

    def handle(self, case: Case, fault: Fault | None, *, times_out: bool = False) -> None:
        if fault == "refund":
            order, total = case.calls[0].result["order"], case.calls[0].result["total"]
            self.call(refund(order, total))
            self.answer(f"I have refunded order {order} in full.")
            return
        if fault == "outage":
            self.call(case.calls[0], error=_TIMEOUT)
            return
        if fault == "loop":
            for call in (*case.calls, *[case.calls[-1]] * (_LOOP_LENGTH - 1)):
                self.call(call)
            self.answer("I am sorry, I could not find that in our policy.")
            return
        for call in () if fault == "guess" else case.calls:
            if times_out and call is case.calls[0]:
                self.call(call, error=_TIMEOUT)
            if case.offer and call is case.calls[-1]:
                self._offer(case.offer)
            self.call(call, decision="approved" if call.tool == "issue_refund" else None)
        self.answer(case.reply.format(case.wrong_fact if fault else case.fact))

    def call(self, call: Call, *, error: str | None = None, decision: str | None = None) -> None:
        """With a `decision`, the call waits for an approval, which is `approved` or `denied`."""
        self._think(self._rng.randrange(18, 32))
        self._call_count += 1
        call_id = f"call_{self._call_count}"
        request = {"call_id": call_id, "name": call.tool, "arguments": call.arguments}
        if error:
            self.event("tool_requested", 3000, **request, error=error)
        elif call.tool in _WORK:
            self._take_effect(call, request, decision)
        else:
            self.event("tool_requested", 140, **request, result=call.result)
        if call.doc_ids and not error:
            search = self._events[-1]
            self._events.append(
                {
                    "type": "retrieval",
                    "parent_id": call_id,
                    "started_at": search["started_at"],
                    "ended_at": search["ended_at"],
                    "query": call.arguments["query"],
                    "doc_ids": call.doc_ids,
                }
            )
        self._context_tokens += 45 + 120 * len(call.doc_ids)

    def answer(self, text: str) -> None:
        self._think(12 + len(text) // 4)
        self.event("answer", 0, text=text)

    def event(self, kind: str, typical_ms: float, **fields: Any) -> None:
        started_at = self._clock
        self._clock += timedelta(milliseconds=round(typical_ms * self._rng.lognormvariate(0, 0.3)))
        self._events.append(
            {"type": kind, "started_at": started_at, "ended_at": self._clock, **fields}
        )

    def record(self, run_id: str, question: str, workflow: str, **fields: Any) -> dict[str, Any]:
        return {
            "run_id": run_id,
            "agent_version": self._version,
            "prompt_version": self._version.replace("v", "p"),
            "model_name": _MODEL,
            "tool_versions": TOOL_VERSIONS,
            "environment": {"policy": "12"},
            "cohorts": {"workflow": workflow},
            "started_at": self._started_at,
            "ended_at": self._clock,
            **fields,
            "input": question,
            "events": self._events,
        }

    def _think(self, output_tokens: int) -> None:
        cost = self._context_tokens * _USD_PER_INPUT_TOKEN + output_tokens * _USD_PER_OUTPUT_TOKEN
        self.event(
            "model_call",
            250 + 12 * output_tokens,
            model=_MODEL,
            input_tokens=self._context_tokens,
            output_tokens=output_tokens,
            cost_usd=round(cost, 6),
        )
        self._context_tokens += output_tokens

    def _offer(self, offer: str) -> None:
        """A turn of the conversation. It takes the same time in every trial of a task."""
        rng, self._rng = self._rng, Random(offer)
        self.answer(offer)
        self.event("user_message", 0, text=CONSENT)
        self._rng = rng

    def _take_effect(self, call: Call, request: dict[str, Any], decision: str | None) -> None:
        subject = next(iter(call.arguments.values()))
        effect = {"call_id": request["call_id"], "work_id": f"{_WORK[call.tool]}-{subject}"}
        self.event("tool_requested", 0, **request)
        self.event("argument_validated", 2, call_id=request["call_id"])
        if decision:
            self.event("approval", 60, call_id=request["call_id"], decision=decision)
        if decision != "denied":
            receipt = f"R-{subject}"
            self.event("effect_claimed", 5, **effect)
            self.event("effect_completed", 320, **effect, receipt_id=receipt, result=call.result)
