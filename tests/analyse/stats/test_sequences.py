import numpy as np
import pytest

from evalhouse.analyse.stats.gate import GateCell, decide
from evalhouse.analyse.stats.intervals import TAIL, Looks, Z, interval
from evalhouse.analyse.stats.means import sample_mean
from evalhouse.analyse.stats.sequences import watched_difference


def rate(passes, runs):
    return sample_mean(np.arange(runs) < passes, bounds=(0, 1))


def test_a_random_walk_seldom_ever_crosses_the_boundary_and_often_a_fixed_one():
    steps = np.arange(1, 3001)
    z = np.random.default_rng(0).normal(size=(1000, len(steps))).cumsum(axis=1) / np.sqrt(steps)
    boundary = [Looks(1, units, windows=1).boundary(TAIL) for units in steps]
    assert 0.005 < (z > boundary).any(axis=1).mean() <= TAIL
    assert (z > Z).any(axis=1).mean() > 0.2


def test_a_canary_that_has_met_no_failure_is_taken_to_vary_as_the_baseline_does():
    found = watched_difference(rate(9000, 10_000), rate(100, 100), windows=1)
    assert found.looks.error == pytest.approx(np.sqrt(0.09 / 100 + 0.09 / 10_000), rel=0.01)


@pytest.mark.parametrize("passes", range(310, 350, 4))
def test_a_drop_blocks_just_when_its_interval_excludes_zero(passes):
    delta = watched_difference(rate(360, 400), rate(passes, 400), windows=1)
    [decision] = decide([GateCell(worst=delta, best=delta, margin=0)], seed=0)
    assert (decision.reason.verdict == "block") == (interval(delta, seed=0).high < 0)
