"""A path: the steps of a run that say what the agent did, cut down to what is compared."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

StepKind = Literal[
    "user", "tool", "retrieval", "guardrail", "handoff", "approval", "model", "retries", "end"
]


class PathStep(NamedTuple):
    """What is compared of one step. A model call is on a path only if it failed.

    Attributes:
        name: The tool, guardrail or handoff target, or for the `end` the terminal state.
        detail: A call's masked arguments or a retrieval's document ids, as JSON; a guardrail's
            action; the user's words; or why the trace is not ok. None if not recorded.
    """

    kind: StepKind
    name: str
    detail: str | None
    status: str
    span_id: str


@dataclass(frozen=True, slots=True)
class Path:
    """The steps that some trials of a task share.

    Attributes:
        run_id: The trial that did worst.
        failures: How many grades and outcomes one of the trials failed, on average.
    """

    run_id: str
    trials: int
    failures: float
    steps: list[PathStep]
