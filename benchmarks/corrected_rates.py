"""Coverage of human-corrected rates, in simulation: `python -m benchmarks.corrected_rates`."""

import argparse
from dataclasses import dataclass, replace

import numpy as np

from evalhouse.analyse.calibration.estimator import Ratings, corrected
from evalhouse.analyse.sampling.design import draw, inclusion_probabilities
from evalhouse.analyse.stats.intervals import DRAWS, interval
from evalhouse.core.config.review import Shares

RUNS, LABELS, TRIALS = 5000, 200, 5
TARGET_COVERAGE = 0.93


@dataclass(frozen=True)
class Setting:
    """Chances that the judge passes a bad run, fails a good one, and is silent on a bad one."""

    true_rate: float = 0.7
    false_pass: float = 0.38
    false_fail: float = 0.02
    silence: float = 0.0
    judged_share: float = 1.0


SETTINGS = {
    "10 points too lenient": Setting(),
    "the same, true rate 0.85": Setting(true_rate=0.85, false_pass=0.7, false_fail=0.006),
    "silent on half the bad runs": Setting(silence=0.5),
    "a fifth of the tasks judged": Setting(judged_share=0.2),
}


@dataclass(frozen=True)
class Figures:
    judge_bias: float
    bias: float
    coverage: float
    width: float
    width_of_labels_alone: float


def draw_ratings(setting: Setting, rng: np.random.Generator) -> tuple[Ratings, float]:
    """Synthetic runs, verdicts and a blended queue's labels, with the runs' true rate."""
    tasks = np.arange(RUNS) // TRIALS
    ease = rng.beta(2 * setting.true_rate, 2 * (1 - setting.true_rate), RUNS // TRIALS)
    is_good = rng.random(RUNS) < ease[tasks]

    def happens(if_good: float, if_bad: float) -> np.ndarray:
        return (rng.random(RUNS) < np.where(is_good, if_good, if_bad)).astype(float)

    judge = happens(1 - setting.false_fail, setting.false_pass)
    judge[happens(0, setting.silence) == 1] = np.nan
    scores = {
        "risk": happens(0.1, 0.25),
        "feedback": happens(0.02, 0.2),
        "novelty": happens(0.05, 0.05),
        "disagreement": happens(0.05, 0.3),
    }
    probability = inclusion_probabilities(scores, Shares(), runs=RUNS, size=LABELS)
    is_drawn = np.isin(np.arange(RUNS), draw(probability, rng))
    is_sampled = (rng.random(RUNS // TRIALS) < setting.judged_share)[tasks]
    is_asked = is_sampled | is_drawn
    ratings = Ratings(
        judge=np.where(is_asked, judge, np.nan),
        is_sampled=is_sampled,
        is_asked=is_asked,
        human=np.where(is_drawn, is_good, np.nan),
        probability=probability,
        is_drawn=is_drawn,
        unit=tasks,
    )
    return ratings, float(is_good.mean())


def simulate(setting: Setting, *, repeats: int, draws: int = DRAWS) -> Figures:
    """The labels alone get the same weights and the same kind of interval."""
    rng, rows = np.random.default_rng(0), []
    for repeat in range(repeats):
        ratings, truth = draw_ratings(setting, rng)
        with_judge, alone = (
            interval(corrected(each, (0, 1)), seed=repeat, draws=draws)
            for each in (ratings, replace(ratings, is_sampled=np.zeros(RUNS, dtype=bool)))
        )
        rows.append(
            (
                np.nanmean(ratings.judge[ratings.is_sampled]) - truth,
                with_judge.estimate - truth,
                with_judge.low <= truth <= with_judge.high,
                with_judge.high - with_judge.low,
                alone.high - alone.low,
            )
        )
    return Figures(*np.mean(rows, axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1000)
    repeats = parser.parse_args().repeats
    print(f"{RUNS:,} runs, {LABELS} blended labels, {repeats:,} repeats. Sizes are in points.")
    print(f"{'judge':30}{'raw bias':>9}{'bias':>7}{'coverage':>10}{'width':>7}{'labels alone':>14}")
    for name, setting in SETTINGS.items():
        found = simulate(setting, repeats=repeats)
        is_met = found.coverage >= TARGET_COVERAGE and found.width < found.width_of_labels_alone
        print(
            f"{name:30}{100 * found.judge_bias:+9.1f}{100 * found.bias:+7.1f}"
            f"{found.coverage:10.1%}{100 * found.width:7.1f}"
            f"{100 * found.width_of_labels_alone:14.1f}  {'met' if is_met else 'MISSED'}"
        )


if __name__ == "__main__":
    main()
