from datetime import UTC, datetime

import duckdb

from evalhouse.core.versions import default_pairs, ordered_versions


def with_runs(runs, loads=()):
    """A database with one run for each version and start, loaded in this order on these days."""
    db = duckdb.connect()
    db.execute(
        "create table agent_runs "
        "(agent_version varchar, started_at timestamptz, loaded_at timestamptz, load_order bigint)"
    )
    days = [datetime(2026, 2, day, tzinfo=UTC) for day in loads or [1] * len(runs)]
    rows = [(*run, days[place], place) for place, run in enumerate(runs)]
    db.executemany("insert into agent_runs values (?, ?, ?, ?)", rows)
    return db


def undated(*versions, loads=()):
    return with_runs([(version, None) for version in versions], loads)


def test_versions_without_times_are_in_the_order_of_loading():
    assert ordered_versions(undated("9f3c2ab", "1be77d0", "9f3c2ab")) == ["9f3c2ab", "1be77d0"]
    assert ordered_versions(undated("v7", "v3", loads=[1, 2])) == ["v7", "v3"]


def test_numbered_names_from_one_load_are_in_natural_order():
    db = undated("v10", "v2", "1.10", "1.9", "007")
    assert ordered_versions(db) == ["v2", "v10", "1.9", "1.10", "007"]


def test_versions_with_times_are_in_order_of_their_first_run():
    first, second, third = (datetime(2026, 1, day, tzinfo=UTC) for day in (1, 2, 3))
    db = with_runs([("a", second), ("b", first), ("b", third), ("c", None)])
    assert ordered_versions(db) == ["b", "a", "c"]


def test_few_versions_are_all_paired_but_unknown_is_no_baseline():
    db = undated("unknown", "v1", "v2", "v3")
    expected = [("v1", "v2"), ("v1", "v3"), ("v2", "v3")]
    assert default_pairs(db, None) == expected
    assert default_pairs(db, "not run yet") == expected


def test_many_versions_meet_only_the_baseline_and_the_one_before():
    pairs = default_pairs(undated(*(f"v{number}" for number in range(1, 10))), "v3")
    assert len(pairs) == 15
    assert [baseline for baseline, candidate in pairs if candidate == "v9"] == ["v3", "v8"]
