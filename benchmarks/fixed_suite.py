"""What `evalhouse check` decides on 50 tasks: `python -m benchmarks.fixed_suite [SUITES]`.

Results are drawn at random, and judged and paced by the functions that `check` calls. It prints
the tables of docs/statistics.md, and exits with 1 if a target is missed. With
EVALHOUSE_PUBLIC_DATA set, it also splits tau-bench's real trials into halves.
"""

import gzip
import json
import os
import sys
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from evalhouse.analyse.gates.deciding import rule_on
from evalhouse.analyse.gates.evidence import Column, Evidence, Side
from evalhouse.analyse.gates.policy import rules_of
from evalhouse.analyse.gates.scorecard import Findings
from evalhouse.analyse.metrics import Metric
from evalhouse.analyse.stats.fixed_suite import Noise, on_fixed_suite
from evalhouse.analyse.stats.paired import paired_mean
from evalhouse.core.config import Config
from evalhouse.pipeline.check.pacing import LIKELY_ENOUGH, next_look

TASKS, MARGIN, MOST_TRIALS, RELEASES = 50, 0.05, 20, 10
DROPS = 5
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
        trials, looks = LIKELY_ENOUGH if self._setting.is_quick and baseline is not None else 1, 0
        while True:
            findings, looks = self.judge(baseline, results[..., :trials]), looks + 1
            goal = next_look(findings, trials=trials, most=MOST_TRIALS, as_baseline=as_baseline)
            if goal is None:
                return Checked(findings.verdict, results[..., :trials], looks)
            is_quick = self._setting.is_quick or baseline is None
            trials = goal if is_quick else trials + 1

    def ever_passes(self, baseline: np.ndarray, chances: np.ndarray) -> bool:
        """Whether any of the 20 looks would pass, even one that a check would not have reached.

        To save time, the gates judge only the looks at which the first gate could be cleared.
        """
        results = self._rng.random((*chances.shape, MOST_TRIALS)) < chances[..., None]
        before, noise = baseline[0].mean(axis=1), noise_of(baseline[0])
        for trials in range(1, MOST_TRIALS + 1):
            after = results[0, :, :trials]
            if after.mean() <= before.mean() - MARGIN:
                continue
            delta = paired_mean(before, after.mean(axis=1), bounds=(0, 1))
            ends = on_fixed_suite(delta, noise, noise_of(after)).exact_ends
            could_pass = ends[0] > -MARGIN if ends else delta.estimate > 0
            if could_pass and self.judge(baseline, results[..., :trials]).verdict == "pass":
                return True
        return False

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


def noise_of(results: np.ndarray) -> Noise:
    tasks = np.repeat(np.arange(TASKS), results.shape[1])
    return Noise.of(results.ravel().astype(float), tasks, reach=1)


def share(checks: list[Checked], verdict: str) -> float:
    return 100 * float(np.mean([each.verdict == verdict for each in checks]))


def median_trials(checks: list[Checked]) -> float:
    return float(np.median([each.results.shape[-1] for each in checks]))


class Changes(NamedTuple):
    """What became of some changes to one baseline."""

    harmless: Checked
    large: Checked
    thin_passes: float
    few_passes: float


def changes(suite: Suite, baseline: np.ndarray, number: int) -> Changes:
    """No change, a 15-point drop, and several of each kind of 5-point drop."""
    harmless = suite.check(baseline, suite.chances)
    large = suite.check(baseline, suite.dropped(3 * MARGIN, is_thin=number % 2 == 0))
    thin, few = (
        sum(suite.ever_passes(baseline, suite.dropped(MARGIN, is_thin=kind)) for _ in range(DROPS))
        for kind in (True, False)
    )
    return Changes(harmless, large, thin / DROPS, few / DROPS)


def single_releases(setting: Setting, suites: int) -> tuple[list[Changes], list[Checked]]:
    rng, firsts, found = np.random.default_rng(0), [], []
    for number in range(suites):
        suite = Suite(setting, rng)
        firsts.append(suite.check(None, suite.chances))
        found.append(changes(suite, firsts[-1].results, number))
    return found, firsts


def chains(setting: Setting, suites: int) -> tuple[list[Changes], list[Checked]]:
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


def tau_bench_halves(folder: Path) -> Iterator[str]:
    """The verdict on each way to split the four trials of the airline tasks into two and two."""
    results = np.zeros((1, TASKS, 4))
    for run in json.loads(gzip.decompress((folder / "gpt-4o-airline.json.gz").read_bytes())):
        results[0, run["task_id"], run["trial"]] = run["reward"]
    suite = Suite(Setting(), np.random.default_rng(0))
    for half in combinations(range(4), 2):
        yield suite.judge(results[..., half], np.delete(results, half, axis=-1)).verdict


def main(suites: int) -> int:
    scenarios = [
        ("One gate", single_releases, Setting(), suites),
        ("One gate, an instant agent", single_releases, Setting(is_quick=True), suites // 4),
        ("Three gates, five cohorts", single_releases, Setting(3, 5), suites // 4),
        ("Along ten releases", chains, Setting(), suites // 4),
    ]
    is_met = True
    for name, simulate, setting, count in scenarios:
        found, baselines = simulate(setting, count)
        same, large, *small = map(list, zip(*found, strict=True))
        thin, few = 100 * np.mean(small, axis=1)
        print(
            f"| {name} | {len(same)} "
            f"| {share(same, 'pass'):.1f} / {share(same, 'block'):.1f} | {median_trials(same):g} "
            f"| {thin:.1f}, {few:.1f} | {share(large, 'block'):.1f} | {median_trials(large):g} |"
            f" Baselines: {share(baselines, 'pass'):.0f}% pass, of {median_trials(baselines):g}."
            f" Most looks: {max(each.looks for each in same + large)}.",
            flush=True,
        )
        is_met &= share(same, "pass") >= 95 and median_trials(same) <= 6
        is_met &= max(thin, few) <= 5 and median_trials(large) <= 2
    if public := os.environ.get("EVALHOUSE_PUBLIC_DATA"):
        verdicts = list(tau_bench_halves(Path(public) / "tau-bench"))
        print("tau-bench, halves:", ", ".join(verdicts))
        is_met &= "block" not in verdicts
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 400))
