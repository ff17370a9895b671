"""Interval coverage and gate error rates on synthetic data: `python -m benchmarks.coverage`.

Prints the tables of docs/statistics.md, and exits with 1 if a target is missed.
"""

import os
import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import partial

os.environ.setdefault("OMP_NUM_THREADS", "1")  # Read once, when numpy loads.

import numpy as np
from scipy import stats

from evalhouse.analyse.stats.gate import GateCell, decide, strictest
from evalhouse.analyse.stats.intervals import Statistic, intervals
from evalhouse.analyse.stats.means import sample_mean
from evalhouse.analyse.stats.paired import paired_mean
from evalhouse.analyse.stats.quantiles import paired_quantile, sample_quantile
from evalhouse.analyse.stats.unpaired import difference

SIZES = (10, 20, 50, 200, 1_000)
DATA_SETS = 3_000
DRAWS = 2_000
RELEASES = 800
RATE = (0.0, 1.0)
TASK_SIGMA, RUN_SIGMA = 0.8, 0.5
SIGMA = float(np.hypot(TASK_SIGMA, RUN_SIGMA))
MEAN_LATENCY = float(np.exp(SIGMA**2 / 2))
COVERAGE_TARGET, FALSE_BLOCK_TARGET, FALSE_PASS_TARGET = 93, 5, 1

Rng = np.random.Generator
Scenario = Callable[[Rng, int], tuple[Statistic, float]]
"""Makes one data set of a size. Returns its statistic and the true value."""


def holds(statistics: list[Statistic], truths: list[float], seed: int, draws: int) -> np.ndarray:
    """1 or 0 for each interval, and NaN where none is given."""
    found = intervals(statistics, seed=seed, draws=draws)
    return np.array(
        [
            np.nan if ends.low is None else ends.low <= truth <= ends.high
            for ends, truth in zip(found, truths, strict=True)
        ],
        dtype=float,
    )


def simulated(scenario: Scenario, size: int) -> float:
    rng, results = np.random.default_rng(size), []
    for seed in range(10):  # Several seeds, so that no one set of weights decides the figure.
        made = [scenario(rng, size) for _ in range(DATA_SETS // 10)]
        results.append(holds([s for s, _ in made], [truth for _, truth in made], seed, DRAWS))
    given = np.concatenate(results)
    return 100 * float(np.nanmean(given)) if np.isfinite(given).mean() > 0.5 else np.nan


def exact_binary(rates: tuple[float, float], size: int) -> float:
    """Sums over the outcomes instead of drawing them. Those left out count as misses."""
    up_rate, down_rate = rates
    outcomes = np.array(
        [(u, d, size - u - d) for u in range(size + 1) for d in range(size + 1 - u)]
    )
    chances = stats.multinomial.pmf(outcomes, size, [up_rate, down_rate, 1 - sum(rates)])
    is_likely = chances > 1e-5
    statistics = [
        paired_mean(np.repeat([0, 1, 1], counts), np.repeat([1, 0, 1], counts), bounds=RATE)
        for counts in outcomes[is_likely]
    ]
    covered = holds(statistics, [up_rate - down_rate] * len(statistics), 0, 10_000)
    return 100 * float(covered @ chances[is_likely])


def trials(rng: Rng, size: int, *, factor: float = 1, broken: float = 0):
    ease = rng.beta(1.4, 0.6, size)
    after = ease * factor * (rng.random(size) >= broken)
    statistic = paired_mean(rng.binomial(4, ease) / 4, rng.binomial(4, after) / 4, bounds=RATE)
    return statistic, 0.7 * (factor * (1 - broken) - 1)


def latencies(rng: Rng, size: int, runs: int = 1) -> np.ndarray:
    """Both sides of `size` tasks, each repeated `runs` times."""
    tasks = rng.lognormal(0, TASK_SIGMA, size).repeat(runs)
    return tasks * rng.lognormal(0, RUN_SIGMA, (2, size * runs))


def skewed(rng: Rng, size: int, *, factor: float, share: float = 1, is_noisy: bool = True):
    before, after = latencies(rng, size)
    after = (after if is_noisy else before) * np.where(rng.random(size) < share, factor, 1)
    return paired_mean(before, after, bounds=None), MEAN_LATENCY * share * (factor - 1)


def clustered(rng: Rng, size: int, *, broken: float):
    clusters = np.arange(size).repeat(np.ceil(rng.lognormal(1.7, 0.8, size)).astype(int))
    ease = rng.beta(1.4, 0.6, size)
    after = ease * (rng.random(size) >= broken)
    before, after = rng.random((2, len(clusters))) < [ease[clusters], after[clusters]]
    return paired_mean(before, after, bounds=RATE, clusters=clusters), -0.7 * broken


def true_quantile(q: float) -> float:
    return float(np.exp(SIGMA * stats.norm.ppf(q)))


QUANTILES = {q: true_quantile(q) for q in (0.5, 0.95)}


def quantile_change(rng: Rng, size: int, *, q: float, runs: int = 1):
    before, after = latencies(rng, size, runs)
    clusters = np.arange(size).repeat(runs) if runs > 1 else None
    return paired_quantile(before, 1.3 * after, q, clusters=clusters), 0.3 * QUANTILES[q]


def quantile_level(rng: Rng, size: int, *, q: float):
    values = latencies(rng, size, 4)[0]
    return sample_quantile(values, q, clusters=np.arange(size).repeat(4)), QUANTILES[q]


def mean_latency(rng: Rng, size: int):
    return sample_mean(latencies(rng, size)[0], bounds=None), MEAN_LATENCY


def unpaired_rates(rng: Rng, size: int):
    before, after = (sample_mean(rng.random(size) < rate, bounds=RATE) for rate in (0.9, 0.8))
    return difference(before, after), -0.1


def unpaired_latency(rng: Rng, size: int):
    before, after = (sample_mean(f * latencies(rng, size)[0], bounds=None) for f in (1, 1.3))
    return difference(before, after), 0.3 * MEAN_LATENCY


def sampled(*scenarios: Scenario) -> list[Callable[[int], float]]:
    return [partial(simulated, scenario) for scenario in scenarios]


# The shares of tasks that get better and worse.
BINARY_RATES = [(0.005, 0.005), (0, 0.01), (0, 0.05), (0.025, 0.025), (0.02, 0.12), (0, 0.2)]
BINARY_RATES += [(0.25, 0.25), (0.1, 0.4), (0, 0.5)]
TARGETED = {
    "Pass/fail, 1% to 50% of tasks change": [partial(exact_binary, r) for r in BINARY_RATES],
    "4 trials: no change, 10-point drop, 3% of tasks broken": sampled(
        trials, partial(trials, factor=6 / 7), partial(trials, broken=0.03)
    ),
    "Skewed: no change, all 1.3 times, 5% of tasks 5 times": sampled(
        partial(skewed, factor=1),
        partial(skewed, factor=1.3),
        partial(skewed, factor=5, share=0.05),
    ),
}
OTHERS = {
    "Skewed: 5% of tasks double, the rest identical": sampled(
        partial(skewed, factor=2, share=0.05, is_noisy=False)
    ),
    "Unequal clusters, 10% broken (size counts clusters)": sampled(partial(clustered, broken=0.1)),
    "Paired median": sampled(partial(quantile_change, q=0.5)),
    "Paired median, clusters of 4": sampled(partial(quantile_change, q=0.5, runs=4)),
    "Paired p95": sampled(partial(quantile_change, q=0.95)),
    "One version's median and p95, 4 trials": sampled(
        partial(quantile_level, q=0.5), partial(quantile_level, q=0.95)
    ),
    "One version's skewed mean": sampled(mean_latency),
    "Unpaired rates and skewed means": sampled(unpaired_rates, unpaired_latency),
}


def release(rng: Rng, tasks: int, drop: float, cohort_drop: float) -> str:
    """5 pass/fail metrics, of which the first drops, in 20 cohorts sized by 1 / rank."""
    shares = 1 / np.arange(1, 21)
    cohort = rng.choice(20, tasks, p=shares / shares.sum())
    scopes = [np.arange(tasks), *(np.flatnonzero(cohort == value) for value in range(20))]
    cells = []
    for metric in range(5):
        extra = drop + cohort_drop * (cohort == 4) if metric == 0 else 0
        chance = rng.random(tasks)
        before, after = chance >= 0.05, (chance < 0.05) | (chance >= 0.10 + extra)
        for members in filter(len, scopes):
            change = paired_mean(before[members], after[members], bounds=RATE)
            is_overall = members is scopes[0]
            cells.append(
                GateCell(
                    worst=change,
                    best=change,
                    margin=0.05,
                    is_overall=is_overall,
                    must_clear=is_overall,
                )
            )
    return strictest([each.reason.verdict for each in decide(cells, seed=0)])


def coverage_table() -> bool:
    print("| Worst coverage, % | " + " | ".join(f"{size:,}" for size in SIZES) + " |")
    print("|---" * (len(SIZES) + 1) + "|")
    is_met = True
    for name, scenarios in (TARGETED | OTHERS).items():
        worst = [np.fmin.reduce([scenario(size) for scenario in scenarios]) for size in SIZES]
        is_met &= name not in TARGETED or all(share >= COVERAGE_TARGET for share in worst)
        cells = ("none" if np.isnan(share) else f"{share:.1f}" for share in worst)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return is_met


def gate_table() -> bool:
    print("| True change | Tasks | Pass, % | Review, % | Block, % |\n|---|---|---|---|---|")
    is_met = True
    for name, drop, cohort_drop, sizes in (
        ("None", 0, 0, (100, 500, 2_000)),
        ("10-point drop", 0.10, 0, (500,)),
        ("One cohort drops 30 points", 0, 0.30, (2_000,)),
    ):
        for tasks in sizes:
            rng = np.random.default_rng(tasks)
            counts = Counter(release(rng, tasks, drop, cohort_drop) for _ in range(RELEASES))
            passed, review, block = (
                100 * counts[v] / RELEASES for v in ("pass", "review", "block")
            )
            is_met &= bool(drop or cohort_drop) or block <= FALSE_BLOCK_TARGET
            is_met &= not drop or passed <= FALSE_PASS_TARGET
            print(f"| {name} | {tasks:,} | {passed:.1f} | {review:.1f} | {block:.1f} |", flush=True)
    return is_met


def main() -> int:
    is_met = coverage_table()
    print()
    is_met &= gate_table()
    print(f"\nTargets {'met' if is_met else 'MISSED'}, in {time.process_time():.0f} s of CPU.")
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
