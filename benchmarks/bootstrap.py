"""A report of 200 cells against scipy.stats.bootstrap: `python -m benchmarks.bootstrap`."""

import os
import sys
import time
from collections.abc import Callable

os.environ.setdefault("OMP_NUM_THREADS", "1")  # Read once, when numpy loads.

import numpy as np
from scipy import stats

from evalhouse.analyse.stats.intervals import DRAWS, intervals
from evalhouse.analyse.stats.paired import paired_mean

CELLS = 200
TARGETS = {1_000: 20, 100_000: 500}
# scipy's time grows in step with its resamples, so at 100,000 tasks it runs a share of them.
SCIPY_RESAMPLES = {1_000: DRAWS, 100_000: 500}
REPEATS = 3


def make_cell(kind: str, tasks: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    if kind == "binary":
        baseline = rng.random(tasks) < 0.7
        return baseline.astype(float), (baseline ^ (rng.random(tasks) < 0.1)).astype(float)
    baseline = rng.lognormal(0, 0.8, tasks)
    return baseline, baseline * rng.lognormal(0.05, 0.5, tasks)


def cpu_seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def our_report(cells: list, kind: str, seed: int) -> None:
    bounds = (0.0, 1.0) if kind == "binary" else None
    intervals((paired_mean(*cell, bounds=bounds) for cell in cells), seed=seed)


def scipy_cell(deltas: np.ndarray, resamples: int, batch: int) -> None:
    stats.bootstrap(
        (deltas,), np.mean, n_resamples=resamples, batch=batch, method="percentile", rng=0
    )


def main() -> int:
    print("| Data | Tasks | scipy, ms a cell | evalhouse, ms a cell | Ratio | Target |")
    print("|---|---|---|---|---|---|")
    is_missed = False
    for tasks, target in TARGETS.items():
        for kind in ("binary", "continuous"):
            rng = np.random.default_rng(0)
            cells = [make_cell(kind, tasks, rng) for _ in range(CELLS)]
            # A new seed each time, so that making the weights is part of the cost.
            seeds = rng.integers(2**31, size=REPEATS) + tasks + len(kind)
            ours = np.median([cpu_seconds(our_report, cells, kind, int(s)) for s in seeds]) / CELLS
            deltas, resamples = cells[0][1] - cells[0][0], SCIPY_RESAMPLES[tasks]
            best = min(cpu_seconds(scipy_cell, deltas, resamples, b) for b in (10, 100, 500))
            theirs = best * DRAWS / resamples
            is_missed |= theirs / ours < target
            print(
                f"| {kind} | {tasks:,} | {theirs * 1e3:,.0f} | {ours * 1e3:.2f} "
                f"| {theirs / ours:,.0f} | {target} |"
            )
    return int(is_missed)


if __name__ == "__main__":
    sys.exit(main())
