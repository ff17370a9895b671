"""Imported verdicts, with no judge configured."""

import csv
import shutil

import numpy as np
import pytest
from scipy import stats

from evalhouse.core.config import Config
from evalhouse.core.config.judge import Floor, Judge
from evalhouse.enrich.judges.trust import shortfall
from tests.support.project import Project
from tests.support.traces import run

rng = np.random.default_rng(0)
HUMAN_STARS = rng.integers(1, 6, 100)
JUDGE_STARS = np.clip(HUMAN_STARS + rng.integers(-1, 2, 100), 1, 5)
# By criterion: the labels, then each judge version's scores.
SCORES = {
    "apart": ([0] * 5 + [1] * 95, {"j1": [1] * 95 + [0] * 5}),
    "stars": (HUMAN_STARS.tolist(), {"j1": JUDGE_STARS.tolist()}),
    "constant": ([1] * 100, {"j1": [1] * 100}),
    "lenient": ([0] * 40 + [1] * 60, {"j1": [0.9] * 12 + [0.2] * 28 + [0.8] * 60}),
    "drifting": ([], {"j9": [0] * 14 + [1] * 86, "j10": [1] * 98 + [0] * 2}),
}


def label(n, criterion, score, reviewer="r"):
    return {"run_id": f"r{n}", "criterion": criterion, "score": score, "reviewer": reviewer}


def preference(n, score, **more):
    pair = {"run_id": f"new{n}", "other_run_id": f"r{n}", "score": score}
    return pair | {"judge_version": "p1", "criterion": "clear"} | more


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("calibrated"), review={"budget": 0})
    runs = [run(f"r{n}", f"t{n}", cohorts={"team": "ab"[n >= 20]}) for n in range(100)]
    project.write("inbox/traces/r.jsonl", runs + [run(f"new{n}", f"t{n}", "v2") for n in range(40)])
    labels = [label(n, name, s) for name, (given, _) in SCORES.items() for n, s in enumerate(given)]
    panel = [label(n, "panel", int(i <= n), f"r{i}") for n in (0, 1, 2) for i in range(4)]
    project.write("inbox/labels/l.jsonl", labels + panel)
    judgments = [
        {"run_id": f"r{n}", "criterion": name, "score": score, "judge_version": version}
        for name, (_, versions) in (SCORES | {"panel": ([], {"j1": [1, 1, 1]})}).items()
        for version, scores in versions.items()
        for n, score in enumerate(scores)
    ]
    both = [preference(n, 1, is_swapped=flag) for n in range(40) for flag in (False, True)]
    gaps = [
        preference(n, 1 if n < 20 else "not enough evidence", criterion="brief") for n in range(40)
    ]
    project.write("inbox/judgments/j.jsonl", [*judgments, *both, *gaps, preference(0, 4)])
    project.build()
    return project


def overall(project, criterion, cohort_value="all"):
    query = "from judge_calibration where criterion = ? and cohort_value = ?"
    [row] = project.records(query, criterion, cohort_value)
    return row


def test_high_agreement_on_rare_failures_has_no_kappa_to_speak_of(warehouse):
    row = overall(warehouse, "apart")
    assert (row["pairs"], row["agreement"], round(row["kappa"], 3)) == (100, 0.9, -0.053)
    assert (row["false_pass_rate"], row["false_fail_rate"]) == (1, 5 / 95)
    assert row["kappa_low"] < row["kappa"] < row["kappa_high"] < 0.6
    assert not row["is_representative"]


def test_a_graded_scale_gets_a_rank_correlation(warehouse):
    row = overall(warehouse, "stars")
    assert row["rank_correlation"] == pytest.approx(stats.spearmanr(HUMAN_STARS, JUDGE_STARS)[0])
    assert row["rank_correlation_low"] < row["rank_correlation"] < row["rank_correlation_high"]
    assert row["false_pass_rate"] is None


def test_the_reviewers_majority_counts_and_an_even_split_does_not(warehouse):
    query = "select run_id, is_agreed from judge_label_pairs where criterion = 'panel' order by all"
    assert warehouse.rows(query) == [("r0", False), ("r2", True)]


def test_a_systematic_disagreement_names_its_runs(warehouse):
    query = "from judge_disagreements where is_systematic and criterion in ('lenient', 'stars')"
    rows = warehouse.records(f"{query} and cohort = 'team'")
    assert [(row["cohort_value"], row["direction"]) for row in rows] == [("a", "too_high")]
    assert set(rows[0]["run_ids"]) == {f"r{n}" for n in range(12)}


def test_drift_is_the_new_judge_minus_the_old_on_the_same_runs(warehouse):
    [row] = warehouse.records("from judge_drift where cohort = 'all'")
    assert (row["old_judge_version"], row["new_judge_version"]) == ("j9", "j10")
    assert (row["delta"], row["flip_rate"], row["has_drifted"]) == (0.12, 0.16, True)
    assert (row["ci_low"], row["ci_high"]) == pytest.approx((0.043, 0.201), abs=0.005)
    shown = "select llm_judge_scores->>'drifting' from eval_records where run_id = 'r0'"
    assert warehouse.value(shown) == "1"


def test_the_floor_says_what_to_label(warehouse):
    strict = Config(judge=Judge(calibration=Floor(min_pairs=120)))
    with warehouse.connect() as db:
        assert shortfall(db, "lenient", "j1", Config()) is None
        assert "Label lenient on 20 more" in shortfall(db, "lenient", "j1", strict)
        assert "kappa is -0.053" in shortfall(db, "apart", "j1", Config())
        assert "undefined" in shortfall(db, "constant", "j1", Config())
        assert "on 50 more" in shortfall(db, "drifting", "j10", Config())


def test_imported_preferences_name_a_winner_unless_the_undecided_could_overturn_it(warehouse):
    columns = "criterion, win_rate, undecided_pairs, position_flip_rate, winner"
    assert warehouse.rows(f"select {columns} from pairwise_results order by all") == [
        ("brief", 1, 20, None, None),
        ("clear", 1, 0, 0, "v2"),
    ]
    assert "write 1 if run_id won" in warehouse.value("select reason from rejected_records")
    assert not warehouse.rows("from run_metrics where metric = 'judge.clear'")


@pytest.fixture(scope="module")
def public(tmp_path_factory, public_data):
    project = Project(tmp_path_factory.mktemp("public"))
    for name, kind in (
        ("runs.jsonl", "traces"),
        *((f"{k}.csv", k) for k in ("labels", "judgments")),
    ):
        shutil.copy(public_data / "devai" / name, project.write(f"inbox/{kind}/{name}", ""))
    with (public_data / "llmbar" / "natural_gpt4_vanilla.csv").open() as stream:
        pairs = list(csv.DictReader(stream))
    sides = [
        (f"{p['pair_id']}/{side}", p, side) for p in pairs for side in ("output_1", "output_2")
    ]
    project.write(
        "inbox/traces/b.jsonl", [run(name, p["pair_id"], side) for name, p, side in sides]
    )
    labels = [
        {
            "run_id": name,
            "criterion": "best",
            "score": p["human_preference"] == side,
            "reviewer": "r",
        }
        for name, p, side in sides
    ]
    project.write("inbox/labels/b.jsonl", labels)
    verdicts = [
        {"run_id": f"{p['pair_id']}/output_1", "other_run_id": f"{p['pair_id']}/output_2"}
        | {"score": p[f"judge_{order}_order"] == "output_1", "is_swapped": order == "swapped"}
        | {"criterion": "best", "judge_version": "gpt-4"}
        for p in pairs
        for order in ("original", "swapped")
    ]
    project.write("inbox/judgments/b.jsonl", verdicts)
    project.build()
    return project


@pytest.mark.parametrize(
    ("agent", "figures"),
    [
        ("MetaGPT", (366, 0.9208, 0.7751, 17, 12)),
        ("GPT-Pilot", (366, 0.8661, 0.7301, 28, 21)),
        ("OpenHands", (366, 0.9016, 0.7995, 19, 17)),
        ("all", (1098, 0.8962, 0.7777, 64, 50)),
    ],
)
def test_devai_gives_its_stated_agreement_and_kappa(public, agent, figures):
    row = overall(public, "all", agent)
    names = ("pairs", "agreement", "kappa", "too_high_count", "too_low_count")
    assert tuple(round(row[name], 4) for name in names) == figures


def test_llmbar_gives_its_stated_accuracy_and_flips(public):
    [row] = public.records("from pairwise_results")
    stated = {
        "agreement_baseline_first": 0.95,
        "agreement_candidate_first": 0.96,
        "agreement": 0.955,
        "agreement_in_both_orders": 0.93,
        "position_flip_rate": 0.05,
        "first_shown_wins": 3,
        "second_shown_wins": 2,
        "order_kappa": 0.8977,
        "kappa_baseline_first": 0.8977,
        "kappa_candidate_first": 0.9179,
    }
    assert {name: round(row[name], 4) for name in stated} == stated
