"""Simulates the review queue: the bias of weighted rates, and the failures found per label.

python -m benchmarks.sampling --repeats 2000
"""

import argparse

import numpy as np

from evalhouse.analyse.sampling.design import draw, inclusion_probabilities
from evalhouse.core.config.review import Shares

# How often a strategy flags a run that failed, and one that did not. These are assumptions.
WORLDS = {
    "telling": {
        "risk": (0.30, 0.10),
        "feedback": (0.25, 0.02),
        "novelty": (0.10, 0.05),
        "disagreement": (0.40, 0.08),
    },
    "weak": dict.fromkeys(("risk", "feedback", "novelty", "disagreement"), (0.15, 0.10)),
    "useless": dict.fromkeys(("risk", "feedback", "novelty", "disagreement"), (0.10, 0.10)),
}


def simulate(flag_rates, *, failure_rate, runs, budget, repeats, seed=0):
    """The true rate, and per repeat the estimates: unweighted, Horvitz-Thompson and Hajek.

    Feedback arrives late, so each repeat has two rounds and combines their probabilities.
    """
    rng = np.random.default_rng(seed)
    failed = rng.random(runs) < failure_rate
    scores = {
        strategy: (rng.random(runs) < np.where(failed, *rates)).astype(float)
        for strategy, rates in flag_rates.items()
    }
    late = np.flatnonzero(scores["feedback"] * (rng.random(runs) < 0.5))
    early_scores = {**scores, "feedback": scores["feedback"].copy()}
    early_scores["feedback"][late] = 0
    late_scores = {strategy: score[late] for strategy, score in scores.items()}
    late_size = budget // 10
    first = inclusion_probabilities(early_scores, Shares(), runs=runs, size=budget - late_size)
    second = inclusion_probabilities(late_scores, Shares(), runs=len(late), size=late_size)
    combined = first.copy()
    combined[late] += second * (1 - first[late])
    estimates = []
    for _ in range(repeats):
        sample = np.union1d(draw(first, rng), late[draw(second, rng)])
        weights = 1 / combined[sample]
        total = weights @ failed[sample]
        estimates.append((failed[sample].mean(), total / runs, total / weights.sum()))
    return failed.mean(), np.array(estimates)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5000)
    parser.add_argument("--budget", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=2000)
    sizes = vars(parser.parse_args())
    print("Bias in points, with its standard error; yield is failures per label against uniform.")
    print("signals  failing  unweighted      Horvitz-Thompson  Hajek           yield  spread")
    for world, flag_rates in WORLDS.items():
        for failure_rate in (0.05, 0.20):
            truth, estimates = simulate(flag_rates, failure_rate=failure_rate, **sizes)
            biases = 100 * (estimates.mean(axis=0) - truth)
            errors = 100 * estimates.std(axis=0) / np.sqrt(len(estimates))
            cells = [f"{b:+6.2f} ± {e:.2f}" for b, e in zip(biases, errors, strict=True)]
            uniform = truth * (1 - truth) * (1 / sizes["budget"] - 1 / sizes["runs"])
            print(
                f"{world:8} {truth:7.1%}  {cells[0]:15} {cells[1]:17} {cells[2]:15} "
                f"{estimates[:, 0].mean() / truth:4.1f}x  "
                f"{estimates[:, 2].std() / np.sqrt(uniform):.2f}x"
            )


if __name__ == "__main__":
    main()
