"""Whatever is missing, a gate's worst and best case hold what the full data would have given."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.analyse.gates.building import UNGRADED, judge, tasks

TASKS, TRIALS = 8, 3


def by_task(values):
    return {f"t{number}": list(trials) for number, trials in enumerate(values)}


@settings(max_examples=40, deadline=None)
@given(
    seed=st.integers(0, 2**32),
    gate=st.sampled_from(
        [
            {"margin": 0.05, "better": "higher", "each": "none"},
            {"margin": 0.05, "better": "lower", "each": "none"},
            {"min": 0.5},
            {"max": 0.5},
        ]
    ),
)
def test_the_full_data_always_lie_between_the_worst_and_best_case(seed, gate):
    rng = np.random.default_rng(seed)
    full = rng.random((2, TASKS, TRIALS)).round()
    seen = np.where(rng.random(full.shape) < 0.6, full.astype(object), UNGRADED)
    seen[:, 0] = full[:, 0]  # so that there is something to measure
    seen[1, 1, 1:] = None  # trials that never ran
    seen[1, 2] = None  # and a whole task
    [row] = judge(*map(by_task, seen), gate).rows
    truth = full[1].mean() - (full[0].mean() if "margin" in gate else 0)
    sign = 1 if row.rule.better == "higher" else -1
    assert sign * row.worst_case - 1e-12 <= sign * truth <= sign * row.best_case + 1e-12


@pytest.mark.parametrize("gap", [UNGRADED, None])
def test_an_ungraded_or_skipped_task_fails_at_worst_and_passes_at_best(gap):
    baseline, candidate = tasks((6, 0), (194, 1)), tasks((6, 1), (4, 0), (170, 1), (20, gap))
    [row] = judge(baseline, candidate, {"margin": 0.05}).rows
    assert (row.worst_case, row.delta, row.best_case) == pytest.approx((-0.09, 2 / 180, 0.01))
    assert row.verdict == "review"
