"""From statistics to their intervals and p-values, many at a time."""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from statistics import NormalDist

import numpy as np

from evalhouse.analyse.stats.resampling import MeanTerm, PooledMean, Term, draw_all
from evalhouse.analyse.stats.weights import Stream
from evalhouse.core.arrays import Bounds, Floats

TAIL = 0.025
Z = NormalDist().inv_cdf(1 - TAIL)
DRAWS = 10_000
UNBOUNDED: Bounds = (-math.inf, math.inf)

_BATCH = 64
_MOST_DRAWS = 100_000
_HITS_AT_THRESHOLD = 20
_DOUBT = 1e-4
_TIGHTEST_AT = 300  # Units. A confidence sequence is a little wider before, and long after.
_TUNING = 7.94  # The value of r below at which a 95% sequence is tightest.
_ROUNDS_BOUNDARY, _ROUNDS_PAID_FOR = 2.6, 20
_LATER_ROUNDS = 4  # How fast the boundary grows after those, so that all further looks cost little.


@dataclass(frozen=True)
class Interval:
    """An estimate with its 95% interval. The ends are None when the data are too few for one."""

    estimate: float
    low: float | None
    high: float | None
    method: str
    units: int
    """How many independent tasks, clusters, conversations or labels it rests on."""


@dataclass(frozen=True)
class Looks:
    """What a test needs in order to hold under repeated looks. `sequences` makes it."""

    error: float
    """The standard error."""
    units: int
    windows: float

    def boundary(self, level: float) -> float:
        """The standard errors that chance ever reaches, on one side, `level` of the time."""
        r = _TUNING * self.units / _TIGHTEST_AT
        return math.sqrt(2 * (1 + 1 / r) * math.log1p(self.windows * (1 + r) ** 0.5 / (2 * level)))

    def threshold(self, level: float) -> float:
        """The p of a single look at which all looks together err `level` of the time."""
        return NormalDist().cdf(-self.boundary(level))


@dataclass(frozen=True)
class Rounds:
    """The same for a look after each round of a fixed suite. `fixed_suite` makes it."""

    error: float
    trials: int

    def boundary(self, level: float) -> float:
        return -NormalDist().inv_cdf(self.threshold(level))

    def threshold(self, level: float) -> float:
        later = _LATER_ROUNDS * math.log(max(self.trials / _ROUNDS_PAID_FOR, 1))
        return level / TAIL * NormalDist().cdf(-math.sqrt(_ROUNDS_BOUNDARY**2 + later))


@dataclass(frozen=True, eq=False)
class Statistic:
    """An estimate, and what `intervals` and `p_values` need to tell how sure it is."""

    estimate: float
    method: str
    units: int
    term: Term | None
    """None when the data are too few for an interval."""
    minus: Term | None = None
    """An independent term whose draws are subtracted."""
    limits: Bounds = UNBOUNDED
    shift: float = 0.0
    """Moves the end on its own side of zero outwards."""
    exact_ends: Bounds | None = None
    flips: tuple[int, int] | None = None
    """How many went up and down, where those two counts give an exact p-value."""
    least_p: float = 0.0
    """The smallest p-value that the data can support, whatever the draws say."""
    signs: tuple[int, int] | None = None
    """How many moved each way, the smaller count first. A sign test on them can lower `least_p`."""
    looks: Looks | Rounds | None = None
    """Set if the data are looked at as they come in."""


def interval(statistic: Statistic, *, seed: int, draws: int = DRAWS) -> Interval:
    return intervals([statistic], seed=seed, draws=draws)[0]


def intervals(statistics: Iterable[Statistic], *, seed: int, draws: int = DRAWS) -> list[Interval]:
    """The interval of each statistic: the same as `interval` gives, and far faster for many.

    Small cohorts often hold the same values, and are then drawn only once.
    """
    found, tails = [], dict[Hashable, Bounds]()
    remaining = (_pooled(each, seed) for each in statistics)
    while batch := list(islice(remaining, _BATCH)):
        keys = {s: _key(s) for s in batch if s.term and not s.exact_ends}
        new = {key: s for s, key in keys.items() if key not in tails}
        drawn = _draw(list(new.values()), Stream(seed, draws))
        tails |= {key: _tails(drawn[s]) for key, s in new.items()}
        for s in batch:
            ends = s.exact_ends or (_ends(s, tails[keys[s]]) if s in keys else (None, None))
            found.append(Interval(s.estimate, ends[0], ends[1], s.method, s.units))
    return found


def p_values(
    tests: Sequence[tuple[Statistic, bool]], *, seed: int, thresholds: Sequence[float] = (TAIL,)
) -> list[float]:
    """One-sided p-values of harm, for pairs of a difference and whether higher is better.

    Each is drawn until it is plain on which side of each threshold it lies, or up to a limit.
    """
    most = max(_MOST_DRAWS, _HITS_AT_THRESHOLD / min(thresholds))
    harmless = {test: 0 for test in tests if not (test[0].flips or test[0].looks)}
    undecided, drawn = list(harmless), {}
    for block in range(math.ceil(most / DRAWS)):
        draws = (block + 1) * DRAWS
        for test, count in _count_harmless(undecided, Stream(seed, DRAWS, block)):
            harmless[test] += count
            drawn[test] = (1 + harmless[test]) / (1 + draws)
        undecided = [
            test
            for test in undecided
            if any(_is_near(harmless[test], threshold * draws) for threshold in thresholds)
        ]
    return [max(drawn[test], _least_p(test[0])) if test in drawn else _p(*test) for test in tests]


def _p(statistic: Statistic, is_higher_better: bool) -> float:
    """The p-value of a single look, where it takes no draws."""
    if looks := statistic.looks:
        gain = statistic.estimate if is_higher_better else -statistic.estimate
        z = gain / looks.error if looks.error else math.copysign(math.inf, gain or 1)
        return max(NormalDist().cdf(z), statistic.least_p)
    assert statistic.flips
    return exact_p(*(statistic.flips if is_higher_better else statistic.flips[::-1]))


def exact_p(better: int, worse: int) -> float:
    """The one-sided p-value of harm from the counts of tasks that got better and worse."""
    from scipy.special import betainc  # takes 0.4 s, and only a drop needs it

    return float(betainc(worse + 1, better + 1, 0.5))


def _least_p(statistic: Statistic) -> float:
    """The floor on a p-value. When most tasks move one way, even a small sample shows a shift."""
    signs = statistic.signs
    return min(statistic.least_p, 2 * exact_p(*signs)) if signs else statistic.least_p


def _count_harmless(
    tests: list[tuple[Statistic, bool]], stream: Stream
) -> Iterator[tuple[tuple[Statistic, bool], int]]:
    for start in range(0, len(tests), _BATCH):
        batch = tests[start : start + _BATCH]
        drawn = _draw([s for s, _ in batch], stream)
        for s, is_higher_better in batch:
            draws = drawn.get(s, np.zeros(DRAWS))  # No interval is no evidence of harm.
            is_harmless = draws >= 0 if is_higher_better else draws <= 0
            yield (s, is_higher_better), int(np.count_nonzero(is_harmless))


def _is_near(count: int, expected: float) -> bool:
    """Whether chance could put a count so far from its expectation, by Chernoff's bound."""
    surprise = expected - count + (count * math.log(count / expected) if count else 0)
    return surprise < -math.log(_DOUBT)


def _draw(statistics: list[Statistic], stream: Stream) -> dict[Statistic, Floats]:
    terms = {s: s.term for s in statistics if s.term}
    drawn = dict(zip(terms, draw_all(list(terms.values()), stream), strict=True))
    others = {s: s.minus for s in terms if s.minus}
    subtracted = draw_all(list(others.values()), replace(stream, side=1))
    for s, draws in zip(others, subtracted, strict=True):
        drawn[s] = drawn[s] - draws
    return drawn


def _pooled(statistic: Statistic, seed: int) -> Statistic:
    if isinstance(statistic.term, MeanTerm) and not statistic.exact_ends:
        return replace(statistic, term=statistic.term.pooled(seed))
    return statistic


def _key(statistic: Statistic) -> Hashable:
    """A small key that is equal for statistics with equal draws."""
    terms = [term for term in (statistic.term, statistic.minus) if term]
    return tuple(term.key if isinstance(term, PooledMean) else object() for term in terms)


def _tails(draws: Floats) -> Bounds:
    rank = round(TAIL * len(draws)) - 1
    draws = np.partition(draws, rank)
    low = float(draws[rank])
    draws.partition(len(draws) - 1 - rank)
    return low, float(draws[-1 - rank])


def _ends(statistic: Statistic, tails: Bounds) -> Bounds:
    low, high = tails[0] + min(statistic.shift, 0), tails[1] + max(statistic.shift, 0)
    floor, ceiling = statistic.limits
    return min(max(low, floor), statistic.estimate), max(min(high, ceiling), statistic.estimate)
