"""Topics against the intents that Banking77's authors gave its requests."""

import pytest

from benchmarks.topics import measure


@pytest.mark.parametrize(
    ("model", "target"),
    [(None, 0.62), pytest.param("Xenova/all-MiniLM-L6-v2", 0.77, marks=pytest.mark.system)],
)
def test_77_topics_recover_the_intents(public_data, model, target):
    assert measure(public_data / "banking77" / "test.csv", model, seeds=1)["nmi"] >= target
