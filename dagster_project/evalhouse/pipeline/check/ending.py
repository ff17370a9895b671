"""Says how a check ended: what it spent, what stopped it, and which version is now the baseline."""

from collections.abc import Iterator

from evalhouse.core.text import counted
from evalhouse.pipeline.check.pacing import verdict_of
from evalhouse.pipeline.check.rounds import Limit, Outcome

_LIMITS: dict[Limit, str] = {
    "trials": "It stopped at --max-trials. A higher one goes on from these runs.",
    "time": "It stopped before --max-minutes. The same command goes on from these runs.",
    "cost": "It stopped before --max-cost. The same command goes on from these runs.",
    "unknown cost": "It stopped because the runs record no cost, which --max-cost needs. "
    "Give the model's `prices` in evalhouse.yml.",
}


def ending_of(outcome: Outcome) -> Iterator[str]:
    card, verdict = outcome.card, verdict_of(outcome.card)
    trials = f"{card.candidate} has {counted(outcome.trials, 'trial')} of each task"
    if outcome.new_runs:
        yield f"{trials}. This check made {counted(outcome.new_runs, 'run')}."
    else:
        yield f"{trials}, all from before. If the agent has changed, give it a new --version."
    if outcome.limit:
        yield _LIMITS[outcome.limit]
    if card.baseline is None and verdict == "pass":
        others = ", so the gates that need none decide: it passes" * (card.verdict != verdict)
        yield f"There is no baseline{others}. This version is now the first."
    elif verdict == "pass" and not card.can_be_baseline:
        yield (
            f"The baseline stays {card.baseline}. `evalhouse check --as-baseline` gives this "
            "version the trials to take its place."
        )
