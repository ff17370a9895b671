"""Reference ends come from 2,000,000 draws; each tolerance is five standard deviations."""

import csv

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from evalhouse.analyse.stats.agreement import cohen_kappa, krippendorff_alpha
from evalhouse.analyse.stats.gate import GateCell, decide
from evalhouse.analyse.stats.intervals import interval, p_values
from evalhouse.analyse.stats.means import sample_mean
from evalhouse.analyse.stats.paired import largest_change, paired_mean
from evalhouse.analyse.stats.ppi import corrected_rate
from evalhouse.analyse.stats.quantiles import paired_quantile
from evalhouse.analyse.stats.trials import pass_all, pass_any
from evalhouse.analyse.stats.unpaired import Stratum, difference, split_change

RATE = (0.0, 1.0)
# fmt: off
SLOW_BEFORE = np.array([1.2, 0.8, 2.5, 1.1, 0.9, 4.0, 1.5, 1.3, 0.7, 2.0,
                        1.0, 3.1, 1.7, 0.6, 1.4, 2.2, 0.95, 1.25, 5.5, 1.6])
SLOW_AFTER = np.array([1.5, 0.9, 3.4, 1.0, 1.3, 7.5, 1.9, 1.45, 0.8, 2.6,
                       1.35, 3.0, 2.4, 0.75, 1.8, 2.9, 1.2, 1.7, 6.8, 2.1])
# fmt: on


def assert_interval(statistic, estimate, low, high, tolerance):
    found = interval(statistic, seed=0)
    assert found.estimate == approx(estimate, abs=1e-5)
    assert (found.low, found.high) == approx((low, high), abs=tolerance)


def verdict(worst, best):
    return decide([GateCell(worst=worst, best=best, margin=0.05)], seed=0)[0].reason.verdict


@pytest.mark.parametrize(
    ("counts", "ends", "p", "expected"),
    [
        ((14, 2, 84), (0.12, 0.0429, 0.2015, 0.007), 0.998825, "pass"),
        ((0, 0, 20), (0.0, -0.1332, 0.1328, 0.02), 0.5, "review"),
        ((0, 14, 186), (-0.07, -0.1108, -0.0353, 0.004), 3.05176e-05, "block"),
        ((10, 0, 0), (1.0, 0.4295, 1.0, 0.05), 0.999512, "pass"),
    ],
)
def test_tasks_that_went_up_down_and_nowhere(counts, ends, p, expected):
    change = paired_mean(np.repeat([0, 1, 1], counts), np.repeat([1, 0, 1], counts), bounds=RATE)
    assert_interval(change, *ends)
    assert p_values([(change, True)], seed=0) == approx([p], rel=1e-5)
    assert verdict(change, change) == expected


def test_four_trials():
    before = np.array([4, 4, 3, 2, 0, 4, 1, 3, 4, 2, 4, 0]) / 4
    after = np.array([4, 3, 4, 3, 1, 4, 1, 4, 4, 4, 4, 0]) / 4
    assert_interval(paired_mean(before, after, bounds=RATE), 0.104167, -0.1417, 0.3137, 0.03)


def test_unequal_clusters():
    sizes, sums = np.array([10, 2, 5, 1, 8, 3, 6, 1]), np.array([-3, 1, 0, 0, -2, 0, 1, -1])
    deltas, clusters = (sums / sizes).repeat(sizes), np.array(list("abcdefgh")).repeat(sizes)
    change = paired_mean((-deltas).clip(0), deltas.clip(0), bounds=RATE, clusters=clusters)
    assert_interval(change, -0.111111, -0.3979, 0.257, 0.03)
    assert change.units == 8


def test_mean_and_median_latency():
    assert largest_change(SLOW_BEFORE, SLOW_AFTER, bounds=None) == 3.5
    assert_interval(
        paired_mean(SLOW_BEFORE, SLOW_AFTER, bounds=None), 0.5525, -0.0536, 1.0949, 0.05
    )
    assert_interval(paired_quantile(SLOW_BEFORE, SLOW_AFTER, 0.5), 0.4, 0.1395, 0.7477, 0.04)


def test_ungraded_candidate_runs_hold_the_release():
    """Of 200 tasks, the last 20 are ungraded: failures at worst, and passes at best."""
    counts = (6, 4, 170, 20)
    before, failed, passed = (
        np.repeat(v, counts) for v in ([0, 1, 1, 1], [1, 0, 1, 0], [1, 0, 1, 1])
    )
    worst, best = (paired_mean(before, after, bounds=RATE) for after in (failed, passed))
    graded_pairs = paired_mean(before[:180], passed[:180], bounds=RATE)
    assert_interval(graded_pairs, 0.011111, -0.0261, 0.0496, 0.003)
    assert_interval(worst, -0.09, -0.145, -0.0371, 0.004)
    assert_interval(best, 0.01, -0.0235, 0.0447, 0.003)
    assert verdict(worst, best) == "review"


def test_a_shift_towards_hard_traffic_is_all_mix():
    before, after = (sample_mean(np.arange(200) < passes, bounds=RATE) for passes in (164, 132))
    assert_interval(difference(before, after), -0.16, -0.2423, -0.074, 0.006)
    split = split_change([Stratum(160, 144, 80, 72), Stratum(40, 20, 120, 60)])
    assert (split.mix, split.within) == approx((-0.16, 0))


def test_labels_correct_a_lenient_judge():
    counts = (16, 1, 6, 3, 12, 2)
    rate = corrected_rate(
        judged=np.arange(1000) < 860,
        judge=np.repeat([1, 1, 1, 1, 0, 0], counts),
        human=np.repeat([1, 0, 1, 0, 0, 1], counts),
        probability=np.repeat([0.02, 0.02, 0.1, 0.1, 0.1, 0.1], counts),
    )
    assert_interval(rate, 0.806137, 0.6767, 0.8992, 0.02)
    trust, labels = -rate.term.correction.extremes[0], rate.term.correction.units
    label_error = np.linalg.norm(labels.sums - labels.mean * labels.sizes) / labels.sizes.sum()
    standard_error = np.hypot(rate.term.judged_error, label_error)
    assert (trust, standard_error) == approx((0.836757, 0.049863), abs=1e-5)


@pytest.mark.parametrize(
    ("passes", "runs", "ends"), [(17, 20, (0.639581, 0.947631)), (5, 5, (0.565518, 1))]
)
def test_independent_passes_get_wilsons_interval(passes, runs, ends):
    assert_interval(sample_mean(np.arange(runs) < passes, bounds=RATE), passes / runs, *ends, 1e-5)


def test_eight_of_ten_trials():
    assert (pass_all(8, 10, 4), pass_any(8, 10, 4)) == approx((1 / 3, 1))
    assert np.isnan(pass_all(3, 3, 4))


@pytest.mark.parametrize(
    ("table", "agreement", "kappa"),
    [((20, 5, 10, 15), 0.7, 0.4), ((10, 0, 0, 0), 1, None), ((90, 5, 5, 0), 0.9, -1 / 19)],
)
def test_kappa(table, agreement, kappa):
    found = cohen_kappa(np.repeat([1, 1, 0, 0], table), np.repeat([1, 0, 1, 0], table))
    assert (found.agreement, found.kappa) == approx((agreement, kappa))


def test_kappa_on_devai(public_data):
    def scores(name):
        with (public_data / "devai" / name).open() as file:
            rows = sorted(csv.DictReader(file), key=lambda row: (row["run_id"], row["criterion"]))
        return [float(row["score"]) for row in rows]

    found = cohen_kappa(scores("labels.csv"), scores("judgments.csv"))
    assert (found.pairs, found.agreement, found.kappa) == approx((1098, 0.8962, 0.7777), abs=1e-4)


@pytest.mark.parametrize(
    ("level", "alpha"), [("nominal", 0.743421), ("ordinal", 0.815388), ("interval", 0.849107)]
)
def test_krippendorffs_own_example(level, alpha):
    raters = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    given = [(item, int(r)) for rater in raters for item, r in enumerate(rater) if r != "."]
    assert krippendorff_alpha(*zip(*given, strict=True), level=level) == approx(alpha, abs=1e-5)


@pytest.mark.parametrize(("items", "ratings"), [([], []), ([1, 2], [0, 1]), ([1, 1], [1, 1])])
def test_alpha_is_undefined_without_pairs_that_could_differ(items, ratings):
    assert krippendorff_alpha(items, ratings, level="nominal") is None
