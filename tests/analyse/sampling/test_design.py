import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.sampling import WORLDS, simulate
from evalhouse.analyse.sampling.design import draw, inclusion_probabilities
from evalhouse.core.config.review import Shares


def test_each_strategy_spreads_its_share_and_an_empty_one_gives_it_to_random():
    scores = {"risk": np.array([3.0, 1, 0, 0]), "feedback": np.zeros(4)}
    probabilities = inclusion_probabilities(scores, Shares(), runs=4, size=2)
    assert list(probabilities) == pytest.approx([0.75, 0.5, 0.375, 0.375])


@given(st.lists(st.sampled_from([0, 0, 0.5, 1, 100]), min_size=1, max_size=40), st.integers(1, 50))
def test_every_run_has_a_chance_and_the_draw_fills_the_budget(risks, size):
    runs = len(risks)
    scores = {"risk": np.array(risks, dtype=float)}
    probabilities = inclusion_probabilities(scores, Shares(), runs=runs, size=size)
    assert (probabilities >= min(1, 0.3 * size / runs)).all()
    assert (probabilities <= 1).all()
    drawn = draw(probabilities, np.random.default_rng(size))
    assert len(set(drawn)) == len(drawn) == min(size, runs)


def test_a_run_is_drawn_as_often_as_its_probability_says():
    probabilities, rng = np.array([1, 0.9, 0.5, 0.35, 0.2, 0.05]), np.random.default_rng(0)
    counts = np.bincount(np.concatenate([draw(probabilities, rng) for _ in range(10_000)]))
    assert list(counts / 10_000) == pytest.approx(list(probabilities), abs=0.015)


def test_weights_remove_the_bias_of_the_blend():
    sizes = {"runs": 2000, "budget": 100, "repeats": 1000}
    truth, estimates = simulate(WORLDS["telling"], failure_rate=0.1, **sizes)
    unweighted, horvitz_thompson, hajek = estimates.mean(axis=0)
    assert unweighted > 2 * truth
    assert [horvitz_thompson, hajek] == pytest.approx([truth, truth], abs=0.005)


def test_the_random_share_cannot_be_starved():
    with pytest.raises(ValueError, match="at least 30%"):
        Shares(risk=0.9)
