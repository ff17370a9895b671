"""The loop of `check`, with a scripted runner, and looks that judge its results directly."""

from collections import defaultdict
from types import SimpleNamespace

import pytest

from evalhouse.core.records import Span, Task
from evalhouse.pipeline.check import rounds as module
from evalhouse.pipeline.check.pacing import verdict_of
from evalhouse.pipeline.check.rounds import Look, Plan, Rounds, play_until_decided
from tests.analyse.gates.building import judge
from tests.analyse.gates.test_fixed_suite import FIXED, flaky, steady

LOOK_SECONDS = 3


class Bench:
    """An agent that gives the results of `script`, and a clock that only it and the looks move."""

    user_cost_usd = 0.0
    refunds_in = usual_tools = None

    def __init__(self, monkeypatch, baseline, script, *, call_seconds=1, usd=None, gates=(FIXED,)):
        self.baseline, self.script, self.gates = baseline, script, gates
        self.call_seconds, self.usd, self.now = call_seconds, usd, 0.0
        self.existing, self.looks, self.calls_left = defaultdict(dict), [], float("inf")
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: self.now))

    def play(self, trials):
        for trial in trials:
            if (left := self.calls_left) == 0:
                raise KeyboardInterrupt
            self.calls_left, self.now = left - 1, self.now + self.call_seconds
            self.existing[trial.task.task_id][trial.run_id] = str(trial.number)
            tool = "refund" if trial.number == self.refunds_in else "lookup"
            root = Span("t", "root", latency_ms=1000 * self.call_seconds)
            spans = [root, Span("t", "call", kind="tool", name=tool)]
            yield SimpleNamespace(trial=trial, records=spans, error=None)

    def look(self, trials):
        self.now += LOOK_SECONDS
        self.looks.append(trials)
        results = {task: self.script[task][: len(runs)] for task, runs in self.existing.items()}
        assert {len(each) for each in results.values()} == {trials}, "only whole rounds are judged"
        return Look(judge(self.baseline, results, *self.gates), self.usd)

    def check(self, **plan):
        tasks = [Task(task_id=name) for name in self.script]
        existing = {task: dict(runs) for task, runs in self.existing.items()}
        rounds = Rounds(self, "v2", tasks, existing, self.usual_tools)
        return play_until_decided(rounds, Plan(**{"most_trials": 20} | plan), self.look)


@pytest.fixture
def bench(monkeypatch):
    return lambda *arguments, **options: Bench(monkeypatch, *arguments, **options)


def test_a_slow_agent_is_looked_at_after_every_round(bench):
    agent = bench(flaky(20), flaky(20))
    outcome = agent.check()
    assert (outcome.card.verdict, outcome.limit, agent.looks) == ("pass", None, [1, 2, 3, 4, 5])


def test_a_quick_agent_is_looked_at_three_times_at_most(bench):
    agent = bench(flaky(20), flaky(20), call_seconds=0)
    assert agent.check(as_baseline=True).trials == 20
    assert agent.looks == [1, 6, 20]


@pytest.mark.parametrize(
    ("seconds", "refunds_in", "first_look"), [(0, None, 6), (0, 0, 1), (0, 2, 3), (1, None, 1)]
)
def test_an_instant_agent_is_first_looked_at_when_a_verdict_is_likely_or_it_calls_a_new_tool(
    bench, seconds, refunds_in, first_look
):
    agent = bench(flaky(20), flaky(20), call_seconds=seconds)
    agent.usual_tools, agent.refunds_in = ["lookup"], refunds_in
    agent.check()
    assert agent.looks[0] == first_look


def test_after_ctrl_c_the_round_is_finished_before_anything_is_judged(bench):
    agent = bench(steady(4), steady(20))
    agent.calls_left = 60
    with pytest.raises(KeyboardInterrupt):
        agent.check()
    agent.calls_left = 40
    outcome = agent.check()
    assert (outcome.card.verdict, outcome.new_runs, agent.looks) == ("pass", 40, [1, 2])


def test_nothing_more_is_spent_against_a_baseline_that_is_too_noisy(bench):
    outcome = bench(flaky(2), flaky(20)).check()
    assert (outcome.card.verdict, outcome.trials, outcome.limit) == ("review", 2, None)


@pytest.mark.parametrize(
    ("usd", "plan", "limit", "trials"),
    [
        (None, {"most_trials": 3}, "trials", 3),
        (None, {"most_seconds": 120}, "time", 2),
        (0.01, {"most_usd": 1.6}, "cost", 3),
        (None, {"most_usd": 5}, "unknown cost", 1),
    ],
)
def test_no_round_is_started_that_would_pass_a_limit(bench, usd, plan, limit, trials):
    outcome = bench(flaky(20), flaky(20), usd=usd).check(**plan)
    assert (outcome.card.verdict, outcome.limit, outcome.trials) == ("review", limit, trials)


@pytest.mark.parametrize(("script", "trials"), [(steady(20), 4), (flaky(20), 20)])
def test_a_first_version_gets_the_trials_that_its_flakiness_needs(bench, script, trials):
    assert bench(None, script).check().trials == trials


def test_a_level_is_decided_by_the_least_trials_and_never_tried_until_it_passes(bench):
    script = {task: [0] + [1] * 19 for task in steady(1)}
    assert bench(None, script, gates=[{"min": 0.9}]).check().trials == 1
    outcome = bench(None, script, gates=[{"min": 0.9}]).check(least_trials=3)
    assert (outcome.card.verdict, outcome.trials) == ("block", 3)


def test_a_gate_on_pass_chances_gets_its_trials(bench):
    gate = {"metric": "outcome.success.pass^3", "min": 0.9}
    outcome = bench(None, steady(20), gates=[gate]).check()
    assert (outcome.card.verdict, outcome.trials) == ("pass", 3)


def test_with_no_baseline_the_other_gates_decide():
    margin, level = {"margin": 0.05}, {"min": 0.9}
    assert verdict_of(judge(None, steady(1), margin, level)) == "pass"
    assert verdict_of(judge(None, steady(1, failing=9), margin, level)) == "block"
    assert verdict_of(judge(steady(1), steady(1), margin, level)) == "review"
