from datetime import UTC, datetime

from evalhouse.core.versions import default_pairs, ordered_versions


def test_versions_without_times_are_in_natural_order(warehouse):
    for version in ("v10", "v2", "1.10", "1.9", "007"):
        warehouse.add(version, "a", {})
    assert ordered_versions(warehouse.connect()) == ["1.9", "1.10", "007", "v2", "v10"]


def test_versions_with_times_are_in_order_of_their_first_run(warehouse):
    for version, day in [("a", 2), ("b", 1), ("b", 3)]:
        warehouse.add(version, "t", {}, started_at=datetime(2026, 1, day, tzinfo=UTC))
    warehouse.add("c", "t", {})
    assert ordered_versions(warehouse.connect()) == ["b", "a", "c"]


def test_few_versions_are_all_paired_but_unknown_is_no_baseline(warehouse):
    for version in ("unknown", "v1", "v2", "v3"):
        warehouse.add(version, "a", {})
    expected = [("v1", "v2"), ("v1", "v3"), ("v2", "v3")]
    assert default_pairs(warehouse.connect(), None) == expected
    assert default_pairs(warehouse.connect(), "not run yet") == expected


def test_many_versions_meet_only_the_baseline_and_the_one_before(warehouse):
    for number in range(1, 10):
        warehouse.add(f"v{number}", "a", {})
    pairs = default_pairs(warehouse.connect(), "v3")
    assert len(pairs) == 15
    assert [baseline for baseline, candidate in pairs if candidate == "v9"] == ["v3", "v8"]
