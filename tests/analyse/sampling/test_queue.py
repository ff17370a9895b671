import pytest

from evalhouse.analyse.sampling.rounds import draw_round
from evalhouse.analyse.sampling.tables import write_tables
from evalhouse.core.storage.connections import delete_database, open_working
from evalhouse.core.workspace import Workspace
from tests.support.project import Project
from tests.support.traces import run

SETTINGS = {"budget": 50, "second_review_share": 0.2, "seed": 3}
QUEUE = "from review_queue order by queue_position"
DRAWS = "select run_id, round, queue_position from review_queue order by queue_position"
SPECIAL = {
    "risky": ("risk", "risky_tool"),
    "retried": ("risk", "retries"),
    "escalated": ("risk", "escalation"),
    "disliked": ("feedback", "negative_feedback"),
    "novel": ("novelty", "new_prompt"),
    "unsure": ("disagreement", "low_confidence"),
    "contested": ("disagreement", "judge_against_grader"),
    "sibling": ("disagreement", "judge_against_human"),
}


def label(run_id, reviewer="a"):
    return {"run_id": run_id, "criterion": "task_completion", "score": 0, "reviewer": reviewer}


def verdict(run_id, **fields):
    return {
        "run_id": run_id,
        "criterion": "task_completion",
        "score": 1,
        "judge_version": "j",
    } | fields


def filled(root):
    project = Project(root, review=SETTINGS)
    special = [
        run("risky", tool_calls=[{"name": "Issue_Refund", "arguments": {}, "result": "ok"}]),
        run("retried", retry_count=3),
        run("escalated", outcomes={"escalated": True}),
        run("novel", prompt_version="p2"),
        run("contested", outcomes={"success": False}),
        *(run(name) for name in ("disliked", "unsure")),
        *(run(name, "disputed") for name in ("labelled", "sibling")),
    ]
    plain = [run(f"plain{number}", prompt_version="p1") for number in range(300)]
    project.write("inbox/traces/1.jsonl", special + plain)
    project.write("inbox/feedback/1.jsonl", [{"run_id": "disliked", "signal": "thumbs_down"}])
    project.write("inbox/labels/1.jsonl", [label("labelled")])
    verdicts = [verdict("unsure", confidence=0.3), verdict("contested"), verdict("labelled")]
    project.write("inbox/judgments/1.jsonl", verdicts)
    project.build()
    return project


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return filled(tmp_path_factory.mktemp("queue"))


@pytest.fixture(scope="module")
def full(first, tmp_path_factory):
    """New runs arrive while no review has been done."""
    project = first.copy(tmp_path_factory.mktemp("full") / "workspace")
    runs = [run(f"new{number}", prompt_version="p1") for number in range(100)]
    project.write("inbox/traces/2.jsonl", [*runs, run("newest", prompt_version="p3")])
    project.build()
    return project


@pytest.fixture(scope="module")
def reviewed(full, tmp_path_factory):
    """Thirty runs are labelled once, and a run that was passed over gets a thumbs-down."""
    project = full.copy(tmp_path_factory.mktemp("reviewed") / "workspace")
    project.write("inbox/labels/2.jsonl", [label(row[0]) for row in full.rows(DRAWS)[:30]])
    project.passed_over = full.value(
        "select min(run_id) from review_population anti join review_queue using (run_id)"
    )
    late = {"run_id": project.passed_over, "signal": "thumbs_down"}
    project.write("inbox/feedback/2.jsonl", [late])
    project.build()
    return project


def test_the_queue_fills_the_budget_with_a_share_for_second_reviewers(first):
    query = (
        "select count(*) filter (is_open), count(*) filter (reviews_wanted = 2) from review_queue"
    )
    assert first.rows(query) == [(50, 10)]
    assert first.value("select sum(inclusion_probability) from review_population") == pytest.approx(
        50
    )


@pytest.mark.parametrize("run_id", SPECIAL)
def test_a_queued_run_says_why(first, run_id):
    [row] = first.records("from review_queue where run_id = ?", run_id)
    reason, trigger = SPECIAL[run_id]
    assert reason in row["reasons"]
    assert trigger in row["triggers"]


def test_ordinary_runs_are_drawn_at_random(first):
    query = (
        "select distinct reasons, inclusion_probability from review_queue where run_id ^@ 'plain'"
    )
    assert first.rows(query) == [(["random"], pytest.approx(42 / 300))]


def test_a_labelled_run_is_not_offered(first):
    query = "select run_id from eval_records anti join review_population using (run_id)"
    assert first.rows(query) == [("labelled",)]


def test_the_same_input_and_seed_give_the_same_queue(first, tmp_path):
    assert filled(tmp_path).rows(QUEUE) == first.rows(QUEUE)


def test_runs_wait_outside_the_population_while_the_queue_is_full(first, full):
    assert full.rows(QUEUE) == first.rows(QUEUE)
    assert full.value("select count(*) from review_population where run_id ^@ 'new'") == 0


def test_reviews_make_room_and_keep_their_rows(first, reviewed):
    assert reviewed.rows(DRAWS)[:50] == first.rows(DRAWS)
    assert reviewed.value("select count(*) from review_queue where reviews_done = 0") == 50
    states = "select distinct reviews_wanted, is_open from review_queue where reviews_done = 1"
    assert sorted(reviewed.rows(states)) == [(1, False), (2, True)]


def test_only_what_no_earlier_round_saw_is_new(reviewed):
    query = "select run_id from review_queue where round = 2 and 'novelty' in reasons"
    assert reviewed.rows(query) == [("newest",)]


def test_late_feedback_gives_a_run_another_chance(reviewed):
    query = "select round, reasons, inclusion_probability from review_queue where run_id = ?"
    assert reviewed.rows(query, reviewed.passed_over) == [(2, ["feedback"], 1)]


def test_losing_the_derived_tables_neither_reshuffles_nor_draws_again(reviewed, tmp_path):
    project = reviewed.copy(tmp_path / "workspace")
    delete_database(Workspace.open(project.root).derived_database)
    project.build("--full-refresh")
    assert project.snapshot() == reviewed.snapshot()


def test_a_raised_budget_offers_all_runs_again_and_combines_their_chances(first, tmp_path):
    project = first.copy(tmp_path / "workspace")
    project.configure(review=SETTINGS | {"budget": 80})
    workspace = Workspace.open(project.root)
    with open_working(workspace) as db:
        assert 0 < draw_round(db, workspace.config) <= 30
        assert draw_round(db, workspace.config) == 0  # as after a build that was killed here
        write_tables(db)
        query = (
            "select distinct inclusion_probability from review_population where run_id ^@ 'plain'"
        )
        assert db.execute(query).fetchall() == [(pytest.approx(1 - (1 - 0.14) * (1 - 0.1)),)]
