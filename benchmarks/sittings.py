"""How often harmless repeats of a suite are split, and what that does to false blocks.

Run it as `python -m benchmarks.sittings`. It prints the table of docs/statistics.md.
"""

import numpy as np

from evalhouse.analyse.metrics import Metric
from evalhouse.analyse.stats.gate import GateCell, decide
from evalhouse.analyse.stats.paired import paired_mean
from evalhouse.analyse.versions.declines import Series, last_decline

SUCCESS = Metric("outcome.success", (0.0, 1.0), is_pass_fail=True)
HISTORIES = 1000
MARGIN = 0.05
# Tasks, tasks in a cluster, sittings, and the share of clusters that break in the last sitting.
SCENARIOS = (
    (50, 1, 2, 0),
    (500, 1, 2, 0),
    (200, 1, 10, 0),
    (200, 10, 10, 0),
    (50, 1, 30, 0),
    (200, 1, 10, 0.05),
    (50, 1, 10, 0.15),
)


def first_judged(results: np.ndarray, cluster_size: int) -> int:
    """The first sitting that counts, from passes by sitting and task."""
    sittings, tasks = (each.ravel() for each in np.indices(results.shape))
    series = Series(SUCCESS, results.ravel(), tasks, tasks // cluster_size, sittings)
    decline = last_decline([series], len(results))
    return decline.sitting if decline else 0


def blocks(baseline: np.ndarray, results: np.ndarray, cluster_size: int) -> bool:
    clusters = np.arange(len(baseline)) // cluster_size if cluster_size > 1 else None
    delta = paired_mean(baseline, results.mean(axis=0), bounds=(0.0, 1.0), clusters=clusters)
    cell = GateCell(
        worst=delta,
        best=delta,
        margin=MARGIN,
        is_higher_better=True,
        is_overall=True,
        must_clear=True,
    )
    return decide([cell], seed=0)[0].reason.verdict == "block"


def main() -> None:
    random = np.random.default_rng(0)
    print("| Tasks | Sittings | Last sitting | Split, % | Block, % | Block if all pooled, % |")
    print("|---|---|---|---|---|---|")
    for tasks, size, sittings, broken in SCENARIOS:
        counts, units = np.zeros(3), tasks // size
        for _ in range(HISTORIES):
            chance = np.where(random.random(units) < 0.2, random.uniform(0.2, 0.8, units), 1)
            draws = random.random((sittings + 3, units)) < chance
            draws[-1, : round(broken * units)] = False
            passes = np.repeat(draws, size, axis=1).astype(float)
            baseline, results = passes[:3].mean(axis=0), passes[3:]
            first, pooled = first_judged(results, size), blocks(baseline, results, size)
            judged = blocks(baseline, results[first:], size) if first else pooled
            counts += first > 0, judged, pooled
        suite = f"{tasks} in {units} clusters" if size > 1 else tasks
        last = f"{broken:.0%} of tasks break" if broken else "unchanged"
        rates = " | ".join(f"{100 * count / HISTORIES:.1f}" for count in counts)
        print(f"| {suite} | {sittings} | {last} | {rates} |", flush=True)


if __name__ == "__main__":
    main()
