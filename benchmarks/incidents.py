"""Simulated nights of production, through the watch's functions: `python -m benchmarks.incidents`.

Prints the table of docs/monitoring.md, and exits with 1 if a target is missed. Each day has about
2,000 runs in conversations, with 10 metrics and 30 slices. Weekends have less, and other, traffic.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta

import numpy as np
from scipy.special import expit, logit, ndtri

from evalhouse.analyse.incidents.alerts import History
from evalhouse.analyse.incidents.detection import Episode, find_episodes
from evalhouse.analyse.incidents.explanation import Explanation, Group, explain
from evalhouse.analyse.incidents.sums import Summary, summarise
from evalhouse.analyse.stats.unpaired import Stratum
from evalhouse.core.arrays import Floats

RUNS_A_DAY, RUNS_A_CONVERSATION, WEEKEND_VOLUME = 2000, 2.5, 0.54
FAILURE_RATES = np.array([0.2, 0.01, 0.02, 0.05, 0.1, 0.15, 0.3])
RATES, METRICS = len(FAILURE_RATES), 10
LATENT_CORRELATION = 0.5  # about 0.3 between two failures, at a rate of 20%
SHARES = {
    "workflow": [0.25, 0.2, 0.15, 0.1, 0.1, 0.08, 0.07, 0.05],
    "language": [0.5, 0.2, 0.1, 0.08, 0.07, 0.05],
    "region": [0.3, 0.25, 0.15, 0.12, 0.1, 0.08],
    "plan": [0.4, 0.3, 0.2, 0.1],
    "channel": [0.5, 0.3, 0.2],
    "device": [0.6, 0.25, 0.15],
}
SLICES = [(name, str(n)) for name, shares in SHARES.items() for n in range(len(shares))]
HISTORY, NIGHTS_TO_FIND = 35, 14
A_SLICE: Group = (("workflow", "3"),)
A_PAIR: Group = (("channel", "0"), ("language", "1"))
ANOTHER_SLICE: Group = (("language", "2"),)
HARD = ("workflow", "1")

Fault = tuple[Group, float]
"""What is added to the first failure rate in a group, or in all runs if that is empty."""
FIRST: Fault = (A_SLICE, 0.4)
SECOND = "25 points in a 10% slice, during another slice's incident"


class World:
    """One product's traffic. Every metric is better when lower."""

    def __init__(self, seed: Sequence[int], *, is_rough: bool = False) -> None:
        self._rng, self._is_rough = np.random.default_rng(seed), is_rough
        self._levels = self._rng.normal(0, 0.15, (len(SLICES), METRICS))
        self._levels[SLICES.index(HARD)] += 0.8
        self._levels -= np.concatenate(list(SHARES.values())) @ self._levels / len(SHARES)
        self._noise = np.zeros((1 + len(SLICES), METRICS))
        self._day = int(self._rng.integers(7))

    def next_day(self, *faults: Fault, hard_weight: float = 1) -> Summary:
        rng, self._day = self._rng, self._day + 1
        is_weekend = self._day % 7 < 2
        volume = RUNS_A_DAY * 7 / (5 + 2 * WEEKEND_VOLUME) * (WEEKEND_VOLUME if is_weekend else 1)
        count = rng.poisson(volume / RUNS_A_CONVERSATION)
        columns = []
        for name, shares in SHARES.items():
            weights = np.array(shares) ** (0.6 if is_weekend else 1)
            weights[int(HARD[1])] *= hard_weight if name == HARD[0] else 1
            drawn = rng.choice(len(shares), count, p=weights / weights.sum())
            columns.append(drawn[:, None] == np.arange(len(shares)))
        is_in, noise = np.hstack(columns), self._next_noise()
        shift = is_in @ (self._levels + 0.04 * noise[1:]) + 0.1 * noise[0]
        failing = expit(logit(FAILURE_RATES) + shift[:, :RATES])
        for worse, by in faults:
            failing[is_in[:, [SLICES.index(each) for each in worse]].all(axis=1), 0] += by
        of_run = np.repeat(np.arange(count), rng.geometric(1 / RUNS_A_CONVERSATION, count))
        luck = np.sqrt(LATENT_CORRELATION) * rng.normal(size=(count, METRICS))[of_run]
        luck += np.sqrt(1 - LATENT_CORRELATION) * rng.normal(size=luck.shape)
        failed = luck[:, :RATES] < ndtri(failing.clip(max=1))[of_run]
        logarithms = 0.5 * shift[of_run, RATES:] + 0.8 * luck[:, RATES:]
        members = dict(zip(SLICES, map(np.flatnonzero, is_in[of_run].T), strict=True))
        return summarise(np.hstack([failed, logarithms]), of_run, members)

    def _next_noise(self) -> Floats:
        """With a variance of 1. Rough noise has heavy tails, and carries half into the next day."""
        if not self._is_rough:
            return self._rng.normal(size=self._noise.shape)
        fresh = self._rng.standard_t(4, self._noise.shape) / np.sqrt(2)
        self._noise = 0.5 * self._noise + np.sqrt(0.75) * fresh
        return self._noise


def watch(days: Sequence[Summary], metric: int) -> tuple[History, list[Episode]]:
    dates = [date(2026, 1, 1) + timedelta(n) for n in range(len(days))]
    sums = np.stack([day.sums[:, :, metric] for day in days], axis=1)
    history = History("rate" if metric < RATES else "log", 1, dates, days[0].slices, sums)
    return history, find_episodes(history, [METRICS * len(history.slices)] * len(days))


def explained(days: Sequence[Summary], history: History, episode: Episode) -> Explanation:
    pairs: defaultdict[Group, Floats] = defaultdict(lambda: np.zeros((2, 2)))
    for side, places in enumerate([episode.reference, episode.days]):
        for place in places:
            for pair, sums in zip(days[place].pairs, days[place].pair_sums[:, :, 0].T, strict=True):
                pairs[pair][side] += sums
    return explain(history, episode, {pair: Stratum(*s.ravel()) for pair, s in pairs.items()})


def false_incidents(seed: int, nights: int, *, is_rough: bool) -> float:
    """In 30 quiet nights, each of which has a full reference."""
    count, worlds = 0, max(nights // 300, 1)
    for number in range(worlds):
        world = World([seed, number, is_rough], is_rough=is_rough)
        days = [world.next_day() for _ in range(HISTORY + 300)]
        count += sum(e.detected >= HISTORY for m in range(METRICS) for e in watch(days, m)[1])
    return count / worlds / 10


def first_alerts(
    seed: int, trials: int, next_day: Callable[[World], Summary], earlier: Fault | None = None
) -> Iterator[tuple[int, Explanation] | None]:
    """For each trial, the nights until an incident and its explanation on that night.

    An `earlier` fault has lasted five days when the change begins.
    """
    for number in range(trials):
        if number % 5 == 0:  # five trials share a past, which costs most of the time
            world = World([seed, number, 2])
            past = [world.next_day() for _ in range(HISTORY)]
            past += [world.next_day(earlier) for _ in range(5)] if earlier else []
        days = past.copy()
        for night in range(1, NIGHTS_TO_FIND + 1):
            days.append(next_day(world))
            history, episodes = watch(days, 0)
            if episodes and (episodes[-1].detected if earlier else episodes[-1].last) >= len(past):
                yield night, explained(days, history, episodes[-1])
                break
        else:
            yield None


def repeated_incidents(seed: int, trials: int) -> float:
    """The share of faults that are more than one incident in 14 days. Each begins within a day."""
    faults, repeats = [(A_SLICE, 0.25), (A_SLICE, 0.7), (A_PAIR, 0.5), ((), 0.1), ((), 0.5)], 0
    for number in range(trials):
        if number % len(faults) == 0:
            world = World([seed, number, 3])
            past = [world.next_day() for _ in range(HISTORY)]
        group, by = faults[number % len(faults)]
        shares = [(number + 1) / trials] + [1] * (NIGHTS_TO_FIND - 1)
        days = past + [world.next_day((group, by * share)) for share in shares]
        repeats += sum(each.last >= HISTORY for each in watch(days, 0)[1]) > 1
    return repeats / trials


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nights", type=int, default=3000)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    given, is_met = parser.parse_args(), True
    for is_rough, target in ((False, 0.25), (True, 1)):
        rate = false_incidents(given.seed, given.nights, is_rough=is_rough)
        print(f"False incidents in 30 nights, {'rough' if is_rough else 'usual'} noise: {rate:.2f}")
        is_met &= rate <= target
    changes: dict[str, tuple[Callable[[World], Summary], Group, bool]] = {
        "25 points in a 10% slice": (lambda w: w.next_day((A_SLICE, 0.25)), A_SLICE, False),
        "25 points in a 10% pair": (lambda w: w.next_day((A_PAIR, 0.25)), A_PAIR, False),
        "10 points in all runs": (lambda w: w.next_day(((), 0.1)), (("all", "all"),), False),
        "A hard slice from 20% to 83% of runs": (
            lambda w: w.next_day(hard_weight=20),
            (HARD,),
            True,
        ),
        SECOND: (lambda w: w.next_day(FIRST, (ANOTHER_SLICE, 0.25)), ANOTHER_SLICE, False),
    }
    print("| Change | Found | Nights, median | 90th percentile | Explained rightly |")
    for name, (next_day, *truth) in changes.items():
        trials = given.trials if truth[0] == A_SLICE else given.trials // 4
        alerts = list(first_alerts(given.seed, trials, next_day, FIRST if name == SECOND else None))
        nights = [each[0] if each else np.inf for each in alerts]
        median, late = np.quantile(nights, [0.5, 0.9], method="inverted_cdf")
        right = np.mean([[e[1].group, e[1].is_mix_shift] == truth for e in alerts if e])
        print(
            f"| {name} | {np.isfinite(nights).mean():.0%} | {median:g} | {late:g} | {right:.0%} |"
        )
        is_met &= truth[0] != A_SLICE or bool(median <= 2 and right >= 0.9)
    repeated = repeated_incidents(given.seed, given.trials // 2)
    print(f"Lasting faults that became more than one incident: {repeated:.0%}")
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
