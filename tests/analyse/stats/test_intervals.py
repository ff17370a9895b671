import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evalhouse.analyse.stats.intervals import exact_p, interval, intervals, p_values
from evalhouse.analyse.stats.means import sample_mean
from evalhouse.analyse.stats.paired import paired_mean
from evalhouse.analyse.stats.ppi import corrected_rate
from evalhouse.analyse.stats.quantiles import paired_quantile, sample_quantile
from evalhouse.analyse.stats.trials import fisher_p
from evalhouse.analyse.stats.unpaired import Stratum, difference, split_change
from evalhouse.analyse.stats.weights import Stream

RATE = (0.0, 1.0)


def every_kind(before, after, clusters):
    return [
        paired_mean(before, after, bounds=RATE),
        paired_mean(before, after, bounds=None, clusters=clusters),
        paired_quantile(before, after, 0.5, clusters=clusters),
        sample_quantile(before, 0.5, clusters=clusters),
        difference(sample_mean(before, bounds=None), sample_mean(after, bounds=None)),
        sample_mean(after, bounds=RATE, clusters=clusters),
        corrected_rate(
            judged=before, judge=before, human=after, probability=1 / (1 + clusters % 3)
        ),
    ]


@given(st.integers(0, 2**32), st.sampled_from([1, 2, 30, 700]), st.sampled_from([0, 1, 9]))
def test_results_depend_neither_on_row_order_nor_on_other_cells(seed, size, digits):
    rng = np.random.default_rng(seed)
    before, after = rng.random((2, size)).round(digits)
    clusters, order = rng.integers(0, size, size), rng.permutation(size)
    together = intervals(every_kind(before, after, clusters), seed=1, draws=400)
    shuffled = every_kind(before[order], after[order], -2 * clusters[order])
    assert together == [interval(statistic, seed=1, draws=400) for statistic in shuffled]
    assert all(i.low is None or i.low <= i.estimate <= i.high for i in together)


@pytest.mark.parametrize("digits", [0, 9], ids=["few distinct values", "buckets"])
def test_the_fast_paths_match_one_weight_per_task(digits):
    rng = np.random.default_rng(0)
    before, after = rng.beta(3, 1, (2, 600)).round(digits)
    weights = rng.standard_exponential((10_000, 602))
    draws = weights @ np.append(after - before, [-1, 1]) / weights.sum(axis=1)
    low, high = np.quantile(draws, [0.025, 0.975])
    found = interval(paired_mean(before, after, bounds=RATE), seed=0)
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.04 * (high - low))


def test_swapping_the_sides_mirrors_the_interval():
    before, after = np.random.default_rng(0).beta(2, [[2], [3]], (2, 40))
    there = interval(paired_mean(before, after, bounds=RATE), seed=0)
    back = interval(paired_mean(after, before, bounds=RATE), seed=0)
    assert (back.high, back.low) == pytest.approx((-there.low, -there.high), abs=0.01)


def test_the_seed_changes_the_ends_but_not_the_estimate():
    change = paired_mean([0, 1, 0.5], [1, 1, 0], bounds=RATE)
    first, second = interval(change, seed=1), interval(change, seed=2)
    assert first.estimate == second.estimate
    assert first.low != second.low


@pytest.mark.parametrize("summarise", [sample_mean, sample_quantile])
def test_copies_within_a_cluster_add_no_certainty(summarise):
    values = np.random.default_rng(0).random(40)
    options = {"bounds": RATE} if summarise is sample_mean else {"q": 0.5}
    once = interval(summarise(values, **options), seed=0)
    copies = summarise(values.repeat(10), clusters=np.arange(40).repeat(10), **options)
    copied = interval(copies, seed=0)
    assert copied.high - copied.low == pytest.approx(once.high - once.low, rel=0.15)


@pytest.mark.parametrize(
    ("make", "fewest"),
    [
        (lambda x: paired_quantile(x, 2 * x, 0.95), 20),
        (lambda x: paired_quantile(x, 2 * x, 0.5), 6),
        (lambda x: sample_quantile(x, 0.95), 72),
        (lambda x: sample_mean(x, bounds=None), 2),
        (lambda x: difference(sample_mean(x, bounds=None), sample_mean([1, 2], bounds=None)), 2),
    ],
)
def test_too_little_data_gives_an_estimate_without_an_interval(make, fewest):
    assert interval(make(np.arange(1.0, fewest)), seed=0).low is None
    assert interval(make(np.arange(1.0, fewest + 1)), seed=0).low is not None


@given(st.lists(st.floats(0, 1e6), min_size=1), st.sampled_from([0.5, 0.95]))
def test_quantiles_are_the_usual_linear_ones(values, q):
    assert sample_quantile(values, q).estimate == pytest.approx(np.quantile(values, q))


@given(st.integers(0, 3000), st.integers(0, 3000))
def test_the_exact_p_is_a_sign_test_with_one_more_task_that_got_worse(better, worse):
    expected = stats.binomtest(better, better + worse + 1, alternative="less").pvalue
    assert exact_p(better, worse) == pytest.approx(expected, rel=1e-8, abs=1e-200)


@given(st.lists(st.integers(0, 2000), min_size=4, max_size=4))
def test_fishers_p_is_scipys(cells):
    seen, failed, other_good, other_bad = cells
    found = fisher_p(seen, drawn=seen + failed, good=seen + other_good, bad=failed + other_bad)
    expected = stats.fisher_exact([cells[:2], cells[2:]], alternative="less").pvalue
    assert found == pytest.approx(expected, rel=1e-9, abs=1e-200)


def test_a_small_p_is_drawn_often_enough_to_meet_its_threshold():
    change = paired_mean(np.full(60, 0.9), np.full(60, 0.2), bounds=RATE)
    harm, no_harm = p_values([(change, True), (change, False)], seed=0, thresholds=[1e-5])
    assert 0 < harm < 1e-5
    assert no_harm == 1


def test_a_p_that_is_far_from_its_threshold_is_drawn_once():
    change = paired_mean(np.full(60, 0.9), np.full(60, 0.2), bounds=RATE)
    assert p_values([(change, True)], seed=0) == [1 / 10_001]


def test_changes_that_cancel_give_exactly_zero():
    assert paired_mean([0.1, 0.2, 0.7], [0.2, 0.7, 0.1], bounds=RATE).estimate == 0


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9), st.floats(0, 1), st.floats(0, 1))))
def test_mix_and_within_add_up_to_the_change(cohorts):
    strata = [Stratum(m, m * x, n, n * y) for m, n, x, y in [(1, 2, 0.5, 1), *cohorts]]
    before = sum(s.baseline_sum for s in strata) / sum(s.baseline_count for s in strata)
    after = sum(s.candidate_sum for s in strata) / sum(s.candidate_count for s in strata)
    split = split_change(strata)
    assert split.mix + split.within == pytest.approx(after - before, abs=1e-9)


@pytest.mark.parametrize(("before", "after"), [([], []), ([1], [np.nan]), ([1], [1, 0])])
def test_gaps_and_unequal_lengths_are_refused(before, after):
    with pytest.raises(ValueError, match="array"):
        paired_mean(before, after, bounds=RATE)


@pytest.mark.parametrize("q", [0.5, 0.95])
@pytest.mark.parametrize("size", [80, 1_000, 100_000])
def test_a_trimmed_quantile_gives_the_same_draws(q, size):
    values = np.random.default_rng(size).lognormal(size=size)
    term = sample_quantile(values, q).term
    stream = Stream(seed=0, draws=10_000)
    assert (term.trimmed().draw(stream) == term.draw(stream)).all()
    assert len(term.trimmed().ordered) < 7 * size**0.5 + 110


def test_cells_that_repeat_keep_their_own_intervals():
    samples = [[0, 0.5, 1], [1, 0.5, 0], [0.5, 0.5, 0.5], [0.25, 0.5, 0.75]] * 20
    cells = [sample_mean(each, bounds=bounds) for each in samples for bounds in (RATE, None)]
    cells += [difference(cells[0], each) for each in cells[:8]]
    assert intervals(cells, seed=0) == [interval(each, seed=0) for each in cells]
