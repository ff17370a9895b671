"""Plays whole rounds of the suite, and looks between them, until there is no reason to go on."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import dataclass
from statistics import median_high
from typing import Literal

from evalhouse.agents.plan import Trials, attempt_count, plan_trials
from evalhouse.agents.runner import Attempt, Runner
from evalhouse.analyse.gates.scorecard import Scorecard
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.progress import tracking
from evalhouse.core.records import Run, Span, Task
from evalhouse.core.text import one_line
from evalhouse.pipeline.check.pacing import LIKELY_ENOUGH, next_look, wants_more
from evalhouse.readers.runs.received import tool_names

Limit = Literal["trials", "time", "cost", "unknown cost"]
_INSTANT_MS = 10
"""An agent that answers within this has called no model, so its rounds cost nothing."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What a check may spend. Trials are of each task, and count those of earlier checks."""

    least_trials: int = 1
    most_trials: int
    most_seconds: float = math.inf
    most_usd: float = math.inf
    as_baseline: bool = False


@dataclass(frozen=True)
class Look:
    """The published verdict, and the mean cost of the version's attempts if they record one."""

    card: Scorecard
    attempt_usd: float | None


@dataclass(frozen=True)
class Outcome:
    """`limit` is the one that stopped the check while more rounds were of use."""

    card: Scorecard
    trials: int
    new_runs: int
    limit: Limit | None


class Rounds:
    """A version's trials so far, and the agent that adds to them.

    `usual_tools` are those that earlier runs called within the policy, or None if the gates may
    need no more than one round. A call of any other is no violation, but is worth a look.
    """

    def __init__(
        self,
        runner: Runner,
        version: str,
        tasks: Sequence[Task],
        existing: Trials,
        usual_tools: Collection[str | None] | None = None,
    ) -> None:
        self._tools, self._may_rush = set(usual_tools or ()), usual_tools is not None
        self._latencies: list[float] = []
        self.has_news = False
        """Whether the last round called a tool for the first time."""
        self._runner, self._version, self._tasks = runner, version, tasks
        self._existing: Trials = defaultdict(dict, existing)
        counts = [attempt_count(self._existing[task.task_id]) for task in tasks]
        # A round that was interrupted is finished before anything is judged.
        self.trials = max(min(max(counts), median_high(counts) + 1), 1)
        self._is_new = not any(counts)
        self.new_runs = 0
        self.round_seconds = 0.0

    def finish(self) -> None:
        """Run whatever the tasks lack of `trials`."""
        planned = plan_trials(self._version, self._tasks, self.trials, self._existing, "resume")
        if not planned:
            return
        started, has_only_crashed, known = time.monotonic(), True, len(self._tools)
        playing = closing(self._runner.play(planned))
        with playing as attempts, tracking(f"Round {self.trials}", len(planned)) as advance:
            for attempt in attempts:
                trial = attempt.trial
                self._existing[trial.task.task_id][trial.run_id] = str(trial.number)
                has_only_crashed &= _did_nothing(attempt)
                spans = _spans_of(attempt)
                self._tools.update(tool_names(spans))
                self._latencies += (span.latency_ms or 0 for span in spans[:1])
                advance(1)
        self.has_news = len(self._tools) > known
        if has_only_crashed and self._is_new and not self.new_runs:
            raise self._never_started()
        self.new_runs += len(planned)
        self.round_seconds = (time.monotonic() - started) * len(self._tasks) / len(planned)

    @property
    def may_skip_a_look(self) -> bool:
        """Whether the agent is instant, and has done nothing that a look should see at once."""
        is_instant = bool(self._latencies) and median_high(self._latencies) < _INSTANT_MS
        return self._may_rush and is_instant and not self.has_news

    def add(self) -> None:
        self.trials += 1
        self.finish()

    def usd_after_another(self, attempt_usd: float) -> float:
        """What this check will have cost after one more round, with the simulated user."""
        each = attempt_usd + self._runner.user_cost_usd / max(self.new_runs, 1)
        return each * (self.new_runs + len(self._tasks))

    def _never_started(self) -> EvalhouseError:
        """Kept, the crashes of a missing key would count against this code for good."""
        file = self._runner.file
        file.path.unlink()
        [(error, _)] = file.errors.most_common(1)
        return EvalhouseError(f"Every call of the agent failed, so none is kept: {one_line(error)}")


def play_until_decided(rounds: Rounds, plan: Plan, look: Callable[[int], Look]) -> Outcome:
    """`look` is given the trials so far. The outcome's scorecard rests on every run."""
    started = time.monotonic()

    def limit_reached(seen: Look | None) -> Limit | None:
        """The limit that one more round would pass."""
        if rounds.trials >= plan.most_trials:
            return "trials"
        if time.monotonic() - started + rounds.round_seconds > plan.most_seconds:
            return "time"
        if seen is None or seen.attempt_usd is None:
            return "unknown cost" if plan.most_usd < math.inf else None
        return "cost" if rounds.usd_after_another(seen.attempt_usd) > plan.most_usd else None

    rounds.finish()
    unseen = min(LIKELY_ENOUGH, plan.most_trials)
    while rounds.trials < unseen and rounds.may_skip_a_look and not limit_reached(None):
        rounds.add()
    goal = 0
    while True:
        before = time.monotonic()
        seen = look(rounds.trials)
        look_seconds, card, trials = time.monotonic() - before, seen.card, rounds.trials
        is_short = trials < plan.least_trials and not _is_final(card)
        if not (is_short or wants_more(card, trials=trials, as_baseline=plan.as_baseline)):
            return Outcome(card, trials, rounds.new_runs, None)
        if limit := limit_reached(seen):
            return Outcome(card, trials, rounds.new_runs, limit)
        if goal <= trials:
            most, as_baseline = plan.most_trials, plan.as_baseline
            goal = next_look(card, trials=trials, most=most, as_baseline=as_baseline) or 0
        goal, due = max(goal, plan.least_trials), time.monotonic() + look_seconds
        rounds.add()
        while rounds.trials < goal and time.monotonic() < due:
            if rounds.has_news or limit_reached(seen):
                break
            rounds.add()


def _is_final(card: Scorecard) -> bool:
    """Whether a run has failed an atomic gate, which no further trial can undo."""
    return any(row.verdict == "block" and row.rule.is_atomic for row in card.rows)


def _did_nothing(attempt: Attempt) -> bool:
    """Whether it failed with no step to show, so that it cannot have broken a rule."""
    return attempt.error is not None and len(_spans_of(attempt)) <= 1


def _spans_of(attempt: Attempt) -> list[Span]:
    """The first is the root of its first turn."""
    spans: list[Span] = []
    for record in attempt.records:
        if isinstance(record, Run | Span):
            spans += record.spans if isinstance(record, Run) else [record]
    return spans
