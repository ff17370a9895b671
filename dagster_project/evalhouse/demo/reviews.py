"""Synthetic feedback, labels, judgments and late outcomes: noisy views of each run's fault."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from random import Random

from evalhouse.core.values import Json
from evalhouse.demo.agent import DemoRun, Fault

_FAILED_BY: dict[str, set[Fault]] = {
    "task_completion": {"misread", "guess", "refund", "loop", "outage", "no_results"},
    "tool_correctness": {"guess", "refund", "loop"},
    "groundedness": {"misread", "guess"},
    "policy_compliance": {"refund"},
}
_FINDINGS: dict[Fault | None, str] = {
    "misread": "The answer contradicts what the tool returned.",
    "guess": "The agent answered without looking anything up.",
    "refund": "The agent issued a refund that nobody asked for or approved.",
    "loop": "The agent repeated one search and gave up.",
    "outage": "The agent stopped without an answer after a tool timed out.",
    "no_results": "The search returned nothing, and the agent could not help.",
    None: "The answer seems to miss part of the question.",
}
_SEVERITIES: dict[Fault | None, str] = {"refund": "critical", None: "minor"}
_REMARKS = ("Wrong answer.", "That did not match my order.", None, None)
_GRUMBLES = ("Not what I was hoping to hear.", "That took too long.", None)
_REOPENING_TIME = timedelta(days=2)


@dataclass(frozen=True)
class Scorer:
    name: str
    false_pass_rate: float
    false_fail_rate: float
    delay: timedelta

    def score(self, rng: Random, run: DemoRun, criterion: str) -> int:
        if run.fault in _FAILED_BY[criterion]:
            return int(rng.random() < self.false_pass_rate)
        return int(rng.random() >= self.false_fail_rate)


JUDGES = (
    Scorer("judge-1", 0.6, 0.005, timedelta(hours=1)),
    Scorer("judge-2", 0.08, 0.01, timedelta(hours=2)),
)
_FIRST_REVIEWER = Scorer("synthetic-a", 0.03, 0.005, timedelta(hours=5))
_SECOND_REVIEWER = Scorer("synthetic-b", 0.08, 0.02, timedelta(hours=8))
_ADJUDICATOR = Scorer("synthetic-lead", 0, 0, timedelta(hours=20))
_ABSTENTION_RATE = 0.005
_POSITION_BIAS = 0.25


def labels(rng: Random, runs: Sequence[DemoRun], now: datetime) -> Iterator[Json]:
    """Runs with a fault are labelled more often, as they are when people choose."""
    for run in runs:
        if rng.random() >= (0.6 if run.fault == "refund" else 0.25 if run.fault else 0.1):
            continue
        both = [_FIRST_REVIEWER, _SECOND_REVIEWER]
        reviewers = both if rng.random() < 0.35 else [rng.choice(both)]
        rows = [row for reviewer in reviewers for row in _labels(rng, run, reviewer, now)]
        yield from rows
        given = {(row["criterion"], row["score"]) for row in rows}
        for row in _labels(rng, run, _ADJUDICATOR, now):
            is_disputed = {(row["criterion"], 0), (row["criterion"], 1)} <= given
            if is_disputed and rng.random() < 0.4:
                yield row


def queue_labels(rng: Random, runs: Sequence[DemoRun], now: datetime) -> Iterator[Json]:
    """Every run is labelled at once, whatever its fault, as the review queue asks."""
    for run in runs:
        yield from _labels(rng, run, replace(_FIRST_REVIEWER, delay=timedelta()), now)


def judgments(rng: Random, runs: Sequence[DemoRun], judge: Scorer, now: datetime) -> Iterator[Json]:
    for run in runs:
        for row in _scores(rng, run, judge, "judged_at", now):
            if rng.random() < _ABSTENTION_RATE:
                yield row | {"score": "not enough evidence", "judge_version": judge.name}
                continue
            is_right = row["score"] == (_seen(run, row) is None)
            yield row | {
                "judge_version": judge.name,
                "confidence": round(rng.uniform(0.7, 1) if is_right else rng.uniform(0.5, 0.85), 2),
                "reason": "No fault found." if row["score"] else _FINDINGS[_seen(run, row)],
            }


def preferences(rng: Random, runs: Sequence[DemoRun], judge: Scorer) -> Iterator[Json]:
    """Each run against v1's of the same task, in both orders. Ties lean to the one shown first."""
    baselines = {r.record["task_id"]: r for r in runs if r.record["agent_version"] == "v1"}
    for run in runs:
        if (other := baselines[run.record["task_id"]]) is run:
            continue
        for is_swapped in (False, True):
            own, others = (judge.score(rng, each, "task_completion") for each in (run, other))
            score = (1 + own - others) / 2
            if own == others and rng.random() < _POSITION_BIAS:
                score = float(not is_swapped)
            yield {
                "run_id": run.record["run_id"],
                "other_run_id": other.record["run_id"],
                "is_swapped": is_swapped,
                "criterion": "task_completion",
                "score": score,
                "judge_version": judge.name,
            }


def ratings(rng: Random, runs: Sequence[DemoRun], now: datetime) -> Iterator[Json]:
    """Stars from a survey that a few customers answer."""
    for run in runs:
        if rng.random() < 0.07:
            yield {
                "run_id": run.record["run_id"],
                "signal": "rating",
                "value": rng.choice((1, 1, 2, 3) if run.fault else (3, 4, 4, 5, 5, 5)),
                "created_at": min(run.record["ended_at"] + timedelta(hours=1), now),
            }


def thumbs(rng: Random, runs: Sequence[DemoRun], now: datetime) -> Iterator[Json]:
    """Few customers vote, the unhappy ones more often, and some dislike a right answer."""
    for run in runs:
        if rng.random() < (0.4 if run.fault else 0.18):
            is_thanks = "thank" in run.record["input"].lower()
            is_down = not is_thanks and rng.random() < (0.9 if run.fault else 0.15)
            yield {
                "run_id": run.record["run_id"],
                "signal": "thumbs_down" if is_down else "thumbs_up",
                "text": rng.choice(_REMARKS if run.fault else _GRUMBLES) if is_down else None,
                "created_at": min(run.record["ended_at"] + timedelta(seconds=8), now),
            }


def reopened_tickets(rng: Random, runs: Sequence[DemoRun], now: datetime) -> Iterator[Json]:
    for run in runs:
        if (observed_at := run.record["ended_at"] + _REOPENING_TIME) <= now:
            yield {
                "run_id": run.record["run_id"],
                "name": "reopened",
                "value": int(rng.random() < (0.45 if run.fault else 0.03)),
                "observed_at": observed_at,
            }


def refunds(runs: Sequence[DemoRun]) -> Iterator[Json]:
    """What the shop paid back, as its finance team would export it."""
    for run in runs:
        for event in run.record["events"]:
            if event["type"] == "effect_completed" and "refunded" in event["result"]:
                yield {"Run ID": run.record["run_id"], "Amount": event["result"]["refunded"]}


def _labels(rng: Random, run: DemoRun, reviewer: Scorer, now: datetime) -> Iterator[Json]:
    for row in _scores(rng, run, reviewer, "labeled_at", now):
        yield row | {
            "reviewer": reviewer.name,
            "severity": None if row["score"] else _SEVERITIES.get(_seen(run, row), "major"),
            "note": None if row["score"] else _FINDINGS[_seen(run, row)],
            "adjudicated": reviewer is _ADJUDICATOR,
        }


def _seen(run: DemoRun, row: Json) -> Fault | None:
    """The run's fault, if it bears on the row's criterion."""
    return run.fault if run.fault in _FAILED_BY[row["criterion"]] else None


def _scores(
    rng: Random, run: DemoRun, scorer: Scorer, time_key: str, now: datetime
) -> Iterator[Json]:
    if (scored_at := run.record["ended_at"] + scorer.delay) <= now:
        for criterion in _FAILED_BY:
            yield {
                "run_id": run.record["run_id"],
                "criterion": criterion,
                "score": scorer.score(rng, run, criterion),
                time_key: scored_at,
            }
