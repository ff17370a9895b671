from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhouse.present.measures import Measure
from evalhouse.present.pages.geometry import axis_over, spaced, unbroken


@pytest.mark.parametrize(
    ("values", "ticks"),
    [
        ([-0.325, 0.042], (-0.4, -0.3, -0.2, -0.1, 0, 0.1)),
        ([0.1, 0.1 + 0.2], (0.1, 0.15, 0.2, 0.25, 0.3)),
        ([1, 1, None], (0, 0.5, 1)),
        ([0], (0, 0.5, 1)),
        ([], (0, 0.5, 1)),
    ],
)
def test_ticks_are_round(values, ticks):
    assert axis_over(values).ticks == ticks


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=6))
def test_any_values_get_a_few_ticks_and_keep_their_order(values):
    axis = axis_over(values)
    assert 2 <= len(axis.ticks) <= 7
    assert all(low < high for low, high in pairwise(axis.ticks))
    shares = [axis.share(value) for value in sorted(values)]
    assert shares == sorted(shares)
    assert 0 <= shares[0] <= shares[-1] <= 1


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=6))
def test_an_axis_covers_its_values(values):
    assert all(axis_over(values).covers(value) for value in values)


@given(st.integers(1, 200), st.integers(1, 12))
def test_labels_are_few_and_name_the_latest(count, most):
    positions = spaced(count, most)
    assert len(positions) <= most
    assert positions[-1] == count - 1


def test_a_line_breaks_at_a_gap():
    assert unbroken([5, 0, 1, 3, 4]) == [[0, 1], [3, 4, 5]]


@pytest.mark.parametrize(
    ("name", "is_rate", "value", "level", "change"),
    [
        ("grade.policy", True, 0.5733, "57.3%", "+57.3 pts"),
        ("grade.policy", True, 1, "100%", "+100 pts"),
        ("grade.policy", True, 0.99999, "99.999%", "+99.999 pts"),
        ("grade.policy", True, 0.00002, "0.002%", "+0.002 pts"),
        ("grade.policy", True, -1e-17, "0%", "0 pts"),
        ("cost_usd", False, -0.00464, "-$0.00464", "-$0.00464"),
        ("latency_ms.p95", False, 2219.9, "2.22 s", "+2.22 s"),
    ],
)
def test_figures_have_their_unit_and_never_round_to_none_or_all(
    name, is_rate, value, level, change
):
    measure = Measure(name, is_rate)
    assert (measure.level(value), measure.change(value)) == (level, change)
