"""Which labels count, and how far their reviewers agree."""

import pytest

from evalhouse.core.records import Label
from evalhouse.present.review.journal import Journal
from evalhouse.present.review.reviewer import reviewer_name
from tests.support.project import Project
from tests.support.traces import run

# Krippendorff (2011), "Computing Krippendorff's alpha-reliability": 4 observers, 12 units.
_OBSERVERS = {"A": "123321412...", "B": "1233224125.3", "C": ".3332342251.", "D": "12332441251."}
_RUBRIC = {
    "done": {"question": "Done?", "version": "2"},
    "tone": {"question": "Tone?", "scale": [1, 5]},
    "safe": {"question": "Safe?"},
}


def label(run_id, reviewer, score, day="12-01", criterion="done", **more):
    row = {"run_id": run_id, "criterion": criterion, "score": score, "reviewer": reviewer}
    return row | {"labeled_at": f"2026-{day}T00:00:00Z"} | more


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("labels"), rubric=_RUBRIC)
    labels = [
        *(label("relabelled", "a", score, day) for score, day in ((1, "12-02"), (0, "12-01"))),
        label("relabelled", "b", 1, "11-01"),
        label("relabelled", "B", 0),
        label("relabelled", "c", "not enough evidence"),
        label("settled", "a", 1),
        label("settled", "b", 0),
        label("settled", "a", 0, "12-02", adjudicated=True),
        label("settled", "c", 1, "12-03"),
        label("withdrawn", "a", 1),
        label("withdrawn", "a", 1, "12-02", withdrawn=True),
        label("off-scale", "a", 5),
        label("corrected", "a", 5),
        label("corrected", "a", 1, "12-02"),
        label("outdated", "a", 1, criterion_version="1"),
        label("not-arrived", "a", 3),
    ]
    for reviewer, scores in _OBSERVERS.items():
        labels += [
            label(f"u{unit}", reviewer, score, criterion="tone")
            for unit, score in enumerate(scores)
            if score != "."
        ]
    pairs = [(1, 1)] * 20 + [(0, 0)] * 15 + [(1, 0)] * 5 + [(0, 1)] * 10
    for unit, (one, other) in enumerate(pairs):
        labels += [
            label(f"u{unit}", "a", one, "11-30", "safe"),
            label(f"u{unit}", "b", other, "11-30" if one == other else "12-01", "safe"),
        ]
    run_ids = {row["run_id"] for row in labels} - {"not-arrived"}
    project.write("inbox/traces/runs.jsonl", [run(each, each) for each in sorted(run_ids)])
    project.write("inbox/labels/labels.jsonl", labels)
    project.build()
    return project


def done(project):
    return dict(project.rows("select run_id, value from run_metrics where metric = 'human.done'"))


def test_an_adjudicated_label_wins_else_the_mean_of_each_reviewers_latest(labelled):
    assert done(labelled) == {"relabelled": 0.5, "settled": 0, "corrected": 1}


def test_labels_that_do_not_count_are_reported(labelled):
    reasons = [reason for (reason,) in labelled.rows("select reason from rejected_records")]
    assert len(reasons) == 3
    assert any(
        "score 5 that a gave the run off-scale is outside the scale 0 to 1" in r for r in reasons
    )
    assert any("version 1 of done" in reason for reason in reasons)


def test_a_changed_rubric_acts_on_stored_labels(labelled, tmp_path):
    project = labelled.copy(tmp_path / "copy")
    project.configure(rubric=_RUBRIC | {"done": {"question": "Done?", "scale": [0, 5]}})
    project.build()
    assert {"off-scale": 5, "outdated": 1}.items() <= done(project).items()
    assert project.value("select score from human_labels where run_id = 'not-arrived'") == 3
    incremental = project.snapshot()
    project.build("--full-refresh")
    assert project.snapshot() == incremental


def test_alpha_matches_the_published_example(labelled):
    rows = labelled.run("agreement", "--format", "json").json
    [tone] = [row for row in rows if row["criterion"] == "tone"]
    alphas = [tone[name] for name in ("alpha_nominal", "alpha", "alpha_interval")]
    assert alphas == pytest.approx([0.743, 0.815, 0.849], abs=5e-4)
    assert (tone["runs"], tone["reviewers"]) == (11, 4)


def test_months_show_a_drift_that_the_whole_hides(labelled):
    rows = labelled.rows(
        "select month, runs, agreement, kappa from reviewer_pairs "
        "where criterion = 'safe' order by month"
    )
    assert rows == [("2026-11", 35, 1, 1), ("2026-12", 15, 0, -0.8), ("all", 50, 0.7, 0.4)]


def test_adjudicating_settles_a_disagreement_and_leaves_agreement_as_it_was(labelled):
    waiting = "select run_id, reviewers, scores from label_disagreements where criterion = 'done'"
    assert labelled.rows(waiting) == [("relabelled", ["a", "b"], [1, 0])]
    share = "select agreement from reviewer_agreement where criterion = 'done' and month = 'all'"
    assert labelled.value(share) == 1 / 4


def test_the_journal_outlives_a_torn_line_and_undoes_save_after_save(project):
    journal = Journal(project.root / "inbox", str, "qa-1")
    journal.record([Label("r1", "done", 0, "qa-1"), Label("r1", "tone", None, "qa-1")])
    [path] = project.root.glob("inbox/labels/review/*")
    path.write_bytes(path.read_bytes() + b'{"run_id": "r')
    journal.record([Label("r2", "done", 1, "qa-1")])
    undone = []
    while labels := journal.last_saved(adjudicated=False):
        undone.append([(each.run_id, each.score) for each in labels])
        journal.withdraw(labels)
    assert undone == [[("r2", 1)], [("r1", 0), ("r1", None)]]


def test_the_reviewer_is_the_option_else_gits_user_else_the_login(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("LOGNAME", "login")
    assert reviewer_name(None, tmp_path) == "login"
    (tmp_path / "gitconfig").write_text("[user]\nname = From Git\n")
    assert [reviewer_name(given, tmp_path) for given in (None, "007")] == ["From Git", "007"]
