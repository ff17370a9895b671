"""The change on a fixed suite: on these very tasks, so that only their trials vary by chance.

Its interval and test hold however often they are looked at as whole rounds of trials come in.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evalhouse.analyse.stats.intervals import TAIL, Rounds, Statistic
from evalhouse.core.arrays import Floats, Ints, group_sums

MOST_BASELINE_TRIALS = 20
_TRIALS_TO_SEE_FLAKINESS = 4
_FURTHEST_FORECAST = 100
_UNMET_FAILURES = 1.5
"""N runs that all went well leave this variance, over N squared, for what they did not meet."""
_WANTED_SHARE, _BEARABLE_SHARE = 1 / 3, 3 / 4
"""How much of the margin a baseline's own noise should take up, and how much it may."""


@dataclass(frozen=True)
class Noise:
    """How much one side's mean over the tasks varies by chance.

    Attributes:
        trials: How many trials its tasks usually have.
        seen: The variance that its trials show.
        unseen: The variance allowed for failures that they have not met.
    """

    trials: int
    seen: float
    unseen: float

    @classmethod
    def of(cls, values: Floats, tasks: Ints, *, reach: float) -> Self:
        """From the value and the task of each run. `reach` is how far one run can move.

        A task with a single trial is taken to vary as much as a task can.
        """
        _, own, counts = np.unique(tasks, return_inverse=True, return_counts=True)
        means = group_sums(values, own, length=len(counts)) / counts
        squares = group_sums((values - means[own]) ** 2, own, length=len(counts))
        variances = np.where(counts > 1, squares / (counts - 1).clip(1), reach**2 / 4)
        seen = float((variances / counts).sum()) / len(counts) ** 2
        # As N squared where all tasks have equally many trials, and less where some have few.
        unseen = _UNMET_FAILURES * reach**2 * float(np.mean(1 / counts) / len(counts)) ** 2
        return cls(int(np.median(counts)), seen, unseen)

    @property
    def variance(self) -> float:
        return self.seen + self.unseen

    def after(self, trials: int) -> Self:
        """What it would be with this many trials of each task."""
        share = self.trials / trials
        return type(self)(trials, self.seen * share, self.unseen * share**2)


def on_fixed_suite(delta: Statistic, baseline: Noise, candidate: Noise) -> Statistic:
    """A paired delta with the interval of a fixed suite. One trial shows no noise, so gets none."""
    if min(baseline.trials, candidate.trials) < 2:
        return delta
    reach, (floor, ceiling) = _reach(baseline, candidate), delta.limits
    return replace(
        delta,
        method="fixed suite",
        exact_ends=(max(delta.estimate - reach, floor), min(delta.estimate + reach, ceiling)),
        looks=_rounds(baseline, candidate),
    )


def is_too_early(baseline: Noise, candidate: Noise, *, gain: float, margin: float) -> bool:
    """Whether a pass would rest on a first round whose luck could be all that clears the margin.

    The boundary does not pay for that look, so it passes only if every task may be a coin toss.
    """
    return candidate.trials < 2 <= baseline.trials and gain + margin <= _reach(baseline, candidate)


def more_trials(
    baseline: Noise, candidate: Noise, *, gain: float, margin: float, threshold: float = TAIL
) -> int | None:
    """How many more trials of each task would decide, if the gain stays as it is. None if none.

    A candidate with a single trial is taken to be as flaky as its baseline, and only as much
    better as chance does not explain.
    """
    like = candidate if candidate.trials > 1 else baseline
    if candidate.trials < 2 and gain > 0:
        gain = max(gain - 2 * like.after(1).seen ** 0.5, 0)
    room, level = (gain + margin, TAIL) if gain > -margin else (-gain, threshold)
    ahead = range(candidate.trials + 1, candidate.trials + _FURTHEST_FORECAST)
    for trials in ahead if baseline.trials > 1 else ():
        if _reach(baseline, like.after(trials), level) < room:
            return trials - candidate.trials
    return None


def is_stuck(baseline: Noise, candidate: Noise, *, gain: float, margin: float) -> bool:
    """Whether the baseline's own noise prevents a verdict, however often the candidate is run.

    It does if the gain is one that this baseline cannot decide, and either an equally good
    version could not pass, or the gain would stay undecided wherever chance may yet move it.
    """
    if baseline.trials < 2:
        return True
    if candidate.trials < 2:
        return False
    own = _reach(baseline, Noise(candidate.trials, 0, 0))
    drift = 0 if own >= margin else 2 * candidate.variance**0.5
    return -max(margin, own) < gain - drift and gain + drift <= own - margin


def baseline_trials(side: Noise, *, margin: float) -> int:
    """The trials that a version needs in order to be a good baseline, given how flaky it is."""
    if side.trials < 2:
        return _TRIALS_TO_SEE_FLAKINESS
    enough = (
        trials
        for trials in range(2, MOST_BASELINE_TRIALS)
        if _share(side.after(trials)) <= _WANTED_SHARE * margin
    )
    return next(enough, MOST_BASELINE_TRIALS)


def can_be_baseline(side: Noise, *, margin: float) -> bool:
    """Whether it has those trials, or is so steady that fewer leave room in the margin."""
    is_steady = side.trials > 1 and _share(replace(side, unseen=0)) <= _WANTED_SHARE * margin
    has_room = _share(side) <= _BEARABLE_SHARE * margin
    return side.trials >= baseline_trials(side, margin=margin) or (is_steady and has_room)


def _share(baseline: Noise) -> float:
    """The half-width that is left against a candidate without noise."""
    return _reach(baseline, Noise(2, 0, 0))


def _reach(baseline: Noise, candidate: Noise, level: float = TAIL) -> float:
    rounds = _rounds(baseline, candidate)
    return rounds.error * rounds.boundary(level)


def _rounds(baseline: Noise, candidate: Noise) -> Rounds:
    return Rounds((baseline.variance + candidate.variance) ** 0.5, candidate.trials)
