import pytest

from evalhouse.analyse.metrics import catalog, direction


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("grade.max_steps", "higher"),
        ("outcome.reward.pass^2", "higher"),
        ("outcome.attack_success", "lower"),
        ("latency_ms.p95", "lower"),
        ("feedback.negative", "lower"),
        ("outcome.reopened", None),
    ],
)
def test_direction(name, expected):
    assert direction(name) == expected


def test_only_scores_and_rates_are_bounded(warehouse):
    quantities = ["cost_usd", "retry_count", "outcome.refund_usd"]
    rates = ["grade.max_tokens", "outcome.discount", "retried"]
    warehouse.add("v1", "a", dict.fromkeys([*quantities, *rates, "human.stars"], 0.5))
    warehouse.add("v2", "a", {"human.stars": 4})
    assert [name for name, metric in catalog(warehouse.connect()).items() if metric.bounds] == rates
