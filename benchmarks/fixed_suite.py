"""What `evalhouse check` decides on 50 tasks: `python -m benchmarks.fixed_suite [SUITES]`.

Results are drawn at random, and judged and paced by the functions that `check` calls. It prints
the tables of docs/statistics.md, and exits with 1 if a target is missed. With
EVALHOUSE_PUBLIC_DATA set, it also splits tau-bench's real trials into halves.
"""

import gzip
import json
import os
import sys
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from evalhouse.analyse.gates.deciding import rule_on
from evalhouse.analyse.gates.evidence import Column, Evidence, Side
from evalhouse.analyse.gates.policy import rules_of
from evalhouse.analyse.gates.scorecard import Findings
from evalhouse.analyse.metrics import Metric
from evalhouse.analyse.stats.fixed_suite import Noise, baseline_trials, on_fixed_suite
from evalhouse.analyse.stats.paired import paired_mean
from evalhouse.core.config import Config
from evalhouse.pipeline.check.pacing import next_look

TASKS, MARGIN, MOST_TRIALS, RELEASES = 50, 0.05, 20, 10
METRICS = ("outcome.success", "grade.task", "judge.task_completion")
TASK_IDS = [f"t{number:02}" for number in range(TASKS)]


class Setting(NamedTuple):
    gates: int = 1
    cohorts: int = 0
    flaky: float = 0.2
    is_quick: bool = False
    """Whether the agent's rounds are quicker than a look."""


class Checked(NamedTuple):
    verdict: str
    results: np.ndarray
    """By gate, task and trial."""
    looks: int


class Suite:
    """A flaky task passes 20-80% of the time, a tenth of the tasks never, and the others always."""

    def __init__(self, setting: Setting, rng: np.random.Generator) -> None:
        self._setting, self._rng = setting, rng
        flaky = round(setting.flaky * TASKS)
        steady = np.arange(TASKS - flaky) >= TASKS // 10
        self.chances = np.array(
            [
                rng.permutation(np.concatenate([rng.uniform(0.2, 0.8, flaky), steady]))
                for _ in range(setting.gates)
            ]
        )
        names = METRICS[: setting.gates]
        gates = [{"metric": name, "margin": MARGIN, "fixed_suite": True} for name in names]
        config = msgspec.convert({"release": {"gates": gates}}, Config)
        metrics = {name: Metric(name, (0.0, 1.0), is_pass_fail=True) for name in names}
        self._rules = [r for r in rules_of(config, metrics, redact=str) if not r.is_default]

    def dropped(self, drop: float, *, is_thin: bool) -> np.ndarray:
        """The first gate loses `drop`: on all tasks alike, or on a few that break."""
        chances = self.chances.copy()
        first = chances[0]
        if is_thin:
            first *= 1 - drop / first.mean()
        else:
            steady = self._rng.permutation(np.flatnonzero(first == 1))
            first[steady] -= (drop * TASKS - np.arange(len(steady))).clip(0, 1)
        return chances

    def check(
        self, baseline: np.ndarray | None, chances: np.ndarray, *, as_baseline: bool = False
    ) -> Checked:
        results = self._rng.random((*chances.shape, MOST_TRIALS)) < chances[..., None]
        trials, looks = 1, 0
        while True:
            findings, looks = self.judge(baseline, results[..., :trials]), looks + 1
            goal = next_look(findings, trials=trials, most=MOST_TRIALS, as_baseline=as_baseline)
            if goal is None:
                return Checked(findings.verdict, results[..., :trials], looks)
            trials = goal if self._setting.is_quick else trials + 1

    def judge(self, baseline: np.ndarray | None, candidate: np.ndarray) -> Findings:
        versions = {"old": baseline, "new": candidate}
        evidence = Evidence(
            baseline=None if baseline is None else "old",
            candidate="new",
            rules=self._rules,
            seed=0,
            grader_versions={},
            tasks=[],
            sides=[self._side(name, each) for name, each in versions.items() if each is not None],
        )
        return rule_on(evidence)

    def _side(self, version: str, results: np.ndarray) -> Side:
        trials, cohorts = results.shape[-1], self._setting.cohorts
        tasks = np.repeat(np.arange(TASKS), trials)
        ids, runs = [TASK_IDS[task] for task in tasks.tolist()], len(tasks)
        return Side(
            version=version,
            origin="suite",
            run_ids=ids,
            task_ids=ids,
            units=ids,
            trials=list(map(str, range(trials))) * TASKS,
            is_named=[True] * runs,
            has_crashed=[False] * runs,
            cohorts=[
                (("topic", str(each)), np.flatnonzero(tasks % cohorts == each).tolist())
                for each in range(cohorts)
            ],
            columns={
                name: Column(values.astype("<f8").tobytes(), b"\1" * runs)
                for name, values in zip(METRICS, results, strict=False)
            },
        )


def share(checks: list[Checked], verdict: str) -> float:
    return 100 * float(np.mean([each.verdict == verdict for each in checks]))


def median_trials(checks: list[Checked]) -> float:
    return float(np.median([each.results.shape[-1] for each in checks]))


def changes(suite: Suite, baseline: np.ndarray, number: int) -> list[Checked]:
    """No change, both kinds of 5-point drop, and a 15-point drop."""
    drops = (MARGIN, True), (MARGIN, False), (3 * MARGIN, number % 2 == 0)
    versions = [suite.chances, *(suite.dropped(drop, is_thin=is_thin) for drop, is_thin in drops)]
    return [suite.check(baseline, chances) for chances in versions]


def single_releases(setting: Setting, suites: int) -> tuple[list[list[Checked]], list[Checked]]:
    rng, firsts, found = np.random.default_rng(0), [], []
    for number in range(suites):
        suite = Suite(setting, rng)
        firsts.append(suite.check(None, suite.chances))
        found.append(changes(suite, firsts[-1].results, number))
    return found, firsts


def chains(setting: Setting, suites: int) -> tuple[list[list[Checked]], list[Checked]]:
    """Harmless releases, each of which is the baseline if it passes, and changes after each."""
    rng, found, releases = np.random.default_rng(1), [], []
    for _ in range(suites // RELEASES):
        suite = Suite(setting, rng)
        baseline = suite.check(None, suite.chances).results
        for number in range(RELEASES):
            releases.append(suite.check(baseline, suite.chances, as_baseline=True))
            baseline = releases[-1].results if releases[-1].verdict == "pass" else baseline
            found.append(changes(suite, baseline, number))
    return found, releases


def false_passes(setting: Setting, suites: int, *, is_thin: bool) -> float:
    """How often a drop of the margin passes at any look, in percent.

    A rate so near its target takes thousands of suites, so this calls the statistics directly.
    """
    rng, passes = np.random.default_rng(2), 0

    def side(results: np.ndarray) -> tuple[np.ndarray, Noise]:
        tasks = np.repeat(np.arange(TASKS), results.shape[1])
        return results.mean(axis=1), Noise.of(results.ravel().astype(float), tasks, reach=1)

    for _ in range(suites):
        suite = Suite(setting, rng)
        old, new = (
            rng.random((TASKS, MOST_TRIALS)) < chances[0, :, None]
            for chances in (suite.chances, suite.dropped(MARGIN, is_thin=is_thin))
        )
        before, noise = side(old[:, : baseline_trials(side(old)[1], margin=MARGIN)])
        for trials in range(2, MOST_TRIALS + 1):
            after, own = side(new[:, :trials])
            if after.mean() > before.mean() - MARGIN:
                delta = on_fixed_suite(paired_mean(before, after, bounds=(0, 1)), noise, own)
                if delta.exact_ends and delta.exact_ends[0] > -MARGIN:
                    passes += 1
                    break
    return 100 * passes / suites


def tau_bench_halves(folder: Path) -> Iterator[str]:
    """The verdict on each way to split the four trials of the airline tasks into two and two."""
    results = np.zeros((1, TASKS, 4))
    for run in json.loads(gzip.decompress((folder / "gpt-4o-airline.json.gz").read_bytes())):
        results[0, run["task_id"], run["trial"]] = run["reward"]
    suite = Suite(Setting(), np.random.default_rng(0))
    for half in combinations(range(4), 2):
        yield suite.judge(results[..., half], np.delete(results, half, axis=-1)).verdict


def scenarios_of(suites: int) -> list[tuple[str, Callable[..., Any], Setting, int]]:
    return [
        ("One gate", single_releases, Setting(), suites),
        ("One gate, a quick agent", single_releases, Setting(is_quick=True), suites // 4),
        ("Three gates, five cohorts", single_releases, Setting(3, 5), suites // 4),
        ("Along ten releases", chains, Setting(), suites // 4),
    ]


def main(suites: int) -> int:
    is_met = True
    for name, simulate, setting, count in scenarios_of(suites):
        found, baselines = simulate(setting, count)
        same, thin, few, large = map(list, zip(*found, strict=True))
        missed = share(thin, "pass"), share(few, "pass")
        looks = [each.looks for row in found for each in row]
        print(
            f"| {name} | {len(same)} | {median_trials(baselines):g} "
            f"| {share(same, 'pass'):.1f} / {share(same, 'block'):.1f} | {median_trials(same):g} "
            f"| {missed[0]:.1f}, {missed[1]:.1f} "
            f"| {share(large, 'block'):.1f} | {median_trials(large):g} |"
            f"  (baselines pass {share(baselines, 'pass'):.1f}; at most {max(looks)} looks)",
            flush=True,
        )
        if setting.gates == 1:
            is_met &= share(same, "pass") >= 95 and median_trials(same) <= 6
            is_met &= median_trials(large) <= 2
    for flaky, is_thin in ((0.2, True), (0.2, False), (0, True)):
        rate = false_passes(Setting(flaky=flaky), 10 * suites, is_thin=is_thin)
        kind = "thin" if is_thin else "on a few tasks"
        print(f"A 5-point drop, {kind}, with {flaky:.0%} flaky: passes {rate:.1f}%", flush=True)
        is_met &= rate <= 5
    if public := os.environ.get("EVALHOUSE_PUBLIC_DATA"):
        verdicts = list(tau_bench_halves(Path(public) / "tau-bench"))
        print("tau-bench, halves:", ", ".join(verdicts))
        is_met &= "block" not in verdicts
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 400))
