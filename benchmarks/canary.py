"""A canary that is checked every hour for a week: `python -m benchmarks.canary`.

Prints the table of docs/statistics.md. It exits with 1 if a harmless canary is blocked, or a
harmful one passed, in more than 2.5% of weeks.
"""

import sys
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evalhouse.analyse.stats.gate import GateCell, decide, strictest
from evalhouse.analyse.stats.intervals import Statistic, Z
from evalhouse.analyse.stats.resampling import MeanTerm, Units
from evalhouse.analyse.stats.sequences import watched_difference

HOURS = 168
CANARY_SHARE = 0.1
RUNS_A_CONVERSATION, CORRELATION = 2.5, 0.3
TARGET = 2.5


class Scenario(NamedTuple):
    runs_a_day: int
    failing: float
    drop: float
    margin: float
    weeks: int
    window: int = HOURS
    cohorts: int = 0


# A margin of 0 is the hardest case for false blocks, and a drop of the margin for false passes.
SCENARIOS = [
    Scenario(2_000, 0.2, 0, 0, 600),
    Scenario(20_000, 0.2, 0, 0, 300),
    Scenario(2_000, 0.02, 0, 0, 300),
    Scenario(2_000, 0.2, 0, 0, 300, window=24),
    Scenario(2_000, 0.2, 0, 0, 150, cohorts=3),
    Scenario(20_000, 0.2, 0, 0.02, 100),
    Scenario(2_000, 0.2, 0.02, 0.02, 300),
    Scenario(2_000, 0.02, 0.02, 0.02, 300),
    Scenario(2_000, 0.2, 0.05, 0.02, 100),
    Scenario(20_000, 0.2, 0.05, 0.02, 100),
    Scenario(2_000, 0.2, 0.1, 0.02, 100),
]


class Traffic:
    """A week of one version's conversations, which arrive at random and differ in difficulty."""

    def __init__(self, rng: np.random.Generator, runs_a_day: float, failing: float) -> None:
        an_hour = rng.poisson(runs_a_day / 24 / RUNS_A_CONVERSATION, HOURS)
        self._by_hour = np.concatenate([[0], np.cumsum(an_hour)])
        runs = rng.geometric(1 / RUNS_A_CONVERSATION, self._by_hour[-1])
        weight = 1 / CORRELATION - 1
        chances = rng.beta((1 - failing) * weight, failing * weight, len(runs))
        self._successes, self._runs = rng.binomial(runs, chances).astype(float), runs.astype(float)

    def success(self, hour: int, window: int, cohort: slice) -> Statistic | None:
        """The rate in the window that ends at this hour, as `sample_mean` would give it."""
        seen = slice(self._by_hour[max(hour - window, 0)], self._by_hour[hour])
        first = (cohort.start - seen.start) % cohort.step + seen.start
        own = slice(first, seen.stop, cohort.step)
        if not len(units := Units(self._successes[own], self._runs[own])):
            return None
        return Statistic(units.mean, "", len(units), MeanTerm(units, (0, 1)), limits=(0, 1))


def looks(rng: np.random.Generator, case: Scenario) -> Iterator[tuple[str, bool]]:
    """Each hour's verdict, and whether an ordinary 95% interval would have shown a drop."""
    baseline = Traffic(rng, case.runs_a_day * (1 - CANARY_SHARE), case.failing)
    canary = Traffic(rng, case.runs_a_day * CANARY_SHARE, case.failing + case.drop)
    parts = [slice(0, None, 1), *(slice(n, None, case.cohorts) for n in range(case.cohorts))]
    for hour in range(1, HOURS + 1):
        cells = []
        for part in parts:
            before, after = (each.success(hour, case.window, part) for each in (baseline, canary))
            if before and after:
                delta = watched_difference(before, after, windows=HOURS / case.window)
                roles = dict.fromkeys(("is_overall", "must_clear"), part is parts[0])
                cells.append(GateCell(worst=delta, best=delta, margin=case.margin, **roles))
        if cells and (whole := cells[0].best) and whole.looks:
            verdict = strictest([each.reason.verdict for each in decide(cells, seed=0)])
            yield verdict, -whole.estimate >= max(Z * whole.looks.error, case.margin)


def main() -> int:
    rng, is_missed = np.random.default_rng(1), False
    print(
        "| Runs a day | Failing | True drop | Margin | Other | Weeks | Ever blocked, % "
        "| Ever passed, % | Median hours to block | Blocked by a plain interval, % |"
    )
    print("|---" * 10 + "|")
    for case in SCENARIOS:
        hours, passed, plainly = [], 0, 0
        for _ in range(case.weeks):
            verdicts, drops = zip(*looks(rng, case), strict=True)
            if "block" in verdicts:
                hours.append(HOURS - len(verdicts) + verdicts.index("block") + 1)
            passed += "pass" in verdicts
            plainly += any(drops)
        blocks, passes, plain = (100 * n / case.weeks for n in (len(hours), passed, plainly))
        median = sorted(hours)[case.weeks // 2] if len(hours) > case.weeks // 2 else ""
        other = f"{case.cohorts} cohorts" if case.cohorts else ""
        other += f"`window: {case.window}h`" if case.window < HOURS else ""
        print(
            f"| {case.runs_a_day:,} | {case.failing:.0%} | {case.drop:g} | {case.margin:g} "
            f"| {other} | {case.weeks} | {blocks:.1f} | {passes:.1f} | {median} | {plain:.1f} |",
            flush=True,
        )
        is_missed |= (passes if case.drop else blocks) > TARGET
    print(f"\n{time.process_time():.0f} CPU seconds")
    return int(is_missed)


if __name__ == "__main__":
    sys.exit(main())
