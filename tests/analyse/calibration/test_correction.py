from dataclasses import replace

import numpy as np
import pytest

from benchmarks.corrected_rates import SETTINGS, draw_ratings, simulate
from evalhouse.analyse.calibration.estimator import corrected
from tests.support.project import Project
from tests.support.traces import run

RUNS = 1000
TRUE_RATES = {"v1": 0.8, "v2": 0.5}


def passes(run_id):
    version, _, number = run_id.partition("-")
    return int(number) % 10 < 10 * TRUE_RATES[version]


def label(run_id):
    return {"run_id": run_id, "criterion": "done", "score": passes(run_id), "reviewer": "r"}


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """The named judge is 10 points too lenient. A newer one passes everything."""
    root = tmp_path_factory.mktemp("corrected")
    project = Project(root, review={"budget": 400}, judge={"version": "j1"})
    ids = [f"{version}-{n}" for version in TRUE_RATES for n in range(RUNS)]
    project.write("inbox/traces/r.jsonl", [run(each, f"t{each[3:]}", each[:2]) for each in ids])
    verdicts = [
        {"run_id": each, "criterion": "done", "judge_version": version, "score": score}
        for each in ids
        for version, score in (("j1", passes(each) or each.endswith("9")), ("j2", 1))
    ]
    project.write("inbox/judgments/j.jsonl", verdicts)
    project.write("inbox/labels/early.jsonl", [label(each) for each in ids if each.endswith("99")])
    project.build()
    before = project.records("from corrected_rates")
    queue = [
        each for (each,) in project.rows("select run_id from review_queue order by queue_position")
    ]
    picked = [each for each in ids if not passes(each) and each not in queue][:150]
    project.write("inbox/labels/queue.jsonl", [label(each) for each in queue[:300] + picked])
    project.build()
    return before, project


def test_without_sampled_labels_a_rate_is_called_uncorrected(nights):
    assert {(r["is_corrected"], r["corrected_rate"], r["other_labels"]) for r in nights[0]} == {
        (False, None, 10)
    }


def test_sampled_labels_correct_a_lenient_judge_and_picked_ones_do_not_tilt_it(nights):
    rows = nights[1].records("from corrected_rates where judge_version = 'j1'")
    assert sum(row["sampled_labels"] for row in rows) == 300
    for row in rows:
        truth = TRUE_RATES[row["agent_version"]]
        assert row["judge_rate"] == pytest.approx(truth + 0.1)
        assert row["ci_low"] < truth < row["ci_high"] < row["judge_rate"]
        assert row["covered_runs"] == RUNS


def test_a_corrected_delta_finds_what_a_blind_judge_misses(nights):
    [row] = nights[1].records("from corrected_deltas where judge_version = 'j2'")
    assert row["ci_low"] < -0.3 < row["ci_high"] < 0


def test_eval_records_shows_the_named_version_rather_than_the_newest(nights):
    assert (
        nights[1].value("select llm_judge_scores->>'done' from eval_records where run_id = 'v2-8'")
        == "0"
    )


def test_the_interval_covers_the_truth_and_is_narrower_than_the_labels_alone():
    found = simulate(SETTINGS["10 points too lenient"], repeats=200, draws=1000)
    assert found.coverage >= 0.93
    assert found.width < found.width_of_labels_alone


def test_a_rate_moves_with_its_scale():
    ratings, _ = draw_ratings(SETTINGS["10 points too lenient"], np.random.default_rng(0))
    stars = replace(ratings, judge=1 + 4 * ratings.judge, human=1 + 4 * ratings.human)
    expected = 1 + 4 * corrected(ratings, (0, 1)).estimate
    assert corrected(stars, (1, 5)).estimate == pytest.approx(expected)
