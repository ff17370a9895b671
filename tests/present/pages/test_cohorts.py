import pytest

from evalhouse.analyse.metrics import Metric
from evalhouse.present.estimate import Estimate
from evalhouse.present.measures import Measures
from evalhouse.present.pages.cohorts import cohort_maps


@pytest.mark.parametrize(("metric", "order"), [("grade.task", "bca"), ("feedback.negative", "acb")])
def test_the_worst_cohort_is_first_whatever_its_size(metric, order):
    measures = Measures({metric: Metric(metric, bounds=(0, 1))}, gated=[metric])
    shared = {"measure": measures[metric], "origin": "production", "low": None, "high": None}
    estimates = [
        Estimate(
            cohorts=(("shop", name),), size=size, baseline_size=2, before=0.5, after=after, **shared
        )
        for name, size, after in (("a", 93, 0.9), ("b", 10, 0.1), ("c", 500, 0.4))
    ]
    [found] = cohort_maps(estimates, measures)
    sizes = {row.value: row.cells[0].size_text for row in found.rows}
    assert ("".join(sizes), sizes["a"]) == (order, "93 runs against 2")
