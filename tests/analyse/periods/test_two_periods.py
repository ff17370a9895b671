"""`compare` and `diff` on two periods of production."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from scipy.stats import ttest_ind

from evalhouse import Warehouse
from evalhouse.analyse.incidents.sums import slice_sums
from evalhouse.analyse.periods import comparison
from evalhouse.analyse.periods.contrast import contrast
from evalhouse.analyse.periods.stated import stated_sides
from tests.support.production import day_of, runs_of
from tests.support.project import Project

BEFORE, AFTER = f"{day_of(0)}..{day_of(3)}", f"{day_of(4)}..{day_of(5)}"
PERIODS = ("--before", BEFORE, "--after", AFTER)


@pytest.fixture(scope="module")
def outage(built_once):
    """Search breaks on day 4. On day 6 a second version takes half the runs, and some crash."""

    def make(root):
        project = Project(root)
        runs = [run for day in range(7) for run in runs_of(day, is_broken=day in (4, 5))]
        for run in runs[-60:]:
            run["agent_version"] = "v2"
        for run in runs[-15:]:
            run |= {"error": "Timeout", "output": None, "outcomes": {}}
        project.write("inbox/traces/runs.jsonl", runs)
        project.build()

    return built_once("two_periods", make)


def sums(values, conversations=None):
    values = np.asarray(values, dtype=float)[:, None]
    return slice_sums(
        values, np.arange(len(values)) if conversations is None else conversations, []
    )


def test_a_rate_gets_the_interval_of_newcombes_example():
    found = contrast(sums(np.arange(80) < 48), sums(np.arange(70) < 56), is_rate=True)
    assert [found.low.item(), found.high.item()] == pytest.approx([0.0524, 0.3339], abs=1e-4)


def test_a_mean_gets_welchs_statistic():
    before, after = np.random.default_rng(0).lognormal(size=(2, 40))
    expected = ttest_ind(after, before, equal_var=False).statistic
    assert contrast(sums(before), sums(after), is_rate=False).score.item() == pytest.approx(
        expected
    )


@pytest.mark.parametrize("is_rate", [True, False])
def test_intervals_cover_the_truth_though_a_conversations_turns_agree(is_rate):
    rng, of_run = np.random.default_rng(1), np.repeat(np.arange(60), 5)
    before, after = (
        slice_sums((rng.random((60, 1000)) < rate)[of_run] * 1.0, of_run, []) for rate in (0.2, 0.4)
    )
    found = contrast(before, after, is_rate=is_rate)
    assert 0.93 < ((found.low < 0.2) & (found.high > 0.2)).mean() < 0.975


def test_a_last_day_counts_whole_and_the_default_is_the_whole_weeks_before():
    before, after = stated_sides(None, "2026-03-10..2026-03-18")
    assert (after.start, after.end) == tuple(datetime(2026, 3, n, tzinfo=UTC) for n in (10, 19))
    assert (before.start, before.end) == (after.start - timedelta(days=14), after.start)
    before, after = stated_sides("14d..7d", "7d")
    assert before.end == after.start == after.end - timedelta(days=7)


def test_compare_gives_the_runs_own_means_and_ranks_the_broken_tool_alone(outage, monkeypatch):
    rows = outage.run("compare", *PERIODS, "--format", "json").json
    [found] = [row for row in rows if row["standout"]]
    assert (found["metric"], found["cohort_value"]) == ("outcome.success", "search")
    assert [
        (found[f"{side}_runs"], found[f"{side}_mean"]) for side in ("baseline", "candidate")
    ] == [
        (
            40 * len(days),
            pytest.approx(
                np.mean(
                    [
                        r["outcomes"]["success"]
                        for d in days
                        for r in runs_of(d, is_broken=d > 3)[::3]
                    ]
                )
            ),
        )
        for days in (range(4), (4, 5))
    ]
    monkeypatch.setattr(comparison, "VALUES_AT_ONCE", 2000)
    assert Warehouse(outage.root).compare(before=BEFORE, after=AFTER).to_dicts() == rows
    assert "runs that call search  outcome.success" in outage.run("compare", *PERIODS).out


def test_diff_names_the_step_and_the_release_that_moved(outage):
    rows = outage.run("diff", *PERIODS, "--format", "json").json
    assert [(r["name"], r["value"], r["baseline_runs"], r["candidate_runs"]) for r in rows] == [
        ("prompt_version", "p2", 0, 240),
        ("prompt_version", "p1", 480, 0),
        ("search", "returns an empty result", 0, 80),
    ]
    assert (
        outage.value("select result from tool_calls where run_id = ?", rows[2]["example_run_id"])
        == "[]"
    )
    quiet = outage.run("diff", "--before", f"..{day_of(1)}", "--after", f"{day_of(2)}..{day_of(3)}")
    assert "No step, ending, release or cohort" in quiet.out


def test_two_versions_share_the_period_and_a_crash_fails(outage):
    options = ("--after", day_of(6), "--metric", "outcome.success", "--cohort", "all")
    [row] = outage.run("compare", "v1", "v2", *options, "--format", "json").json
    passed = sum(run["outcomes"]["success"] for run in runs_of(6)[60:-15])
    assert (row["baseline_runs"], row["candidate_runs"]) == (60, 60)
    assert row["candidate_mean"] == pytest.approx(passed / 60)


@pytest.mark.parametrize("command", ["compare", "diff"])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Name two versions"),
        (("v1",), "Name two versions"),
        (("--after", "tuesday"), "is not a period"),
        (("--after", ""), "is not a period"),
        (("--after", "9999-12-31"), "is not a period"),
        (("--after", "2026-03-02..2026-03-01"), "ends before it begins"),
        (("--before", BEFORE, "--after", day_of(3)), "overlap"),
        (("--after", "2001-01-01"), f"There are some from {day_of(0)}"),
        (("v2", *PERIODS), "No production run is of v2"),
        (("v3", *PERIODS), "No run has the version 'v3'"),
    ],
)
def test_a_comparison_that_cannot_be_made_says_why(outage, command, arguments, message):
    result = outage.run(command, *arguments)
    assert (result.code, result.out) == (2, "")
    assert message in result.err
