"""Topics over several nights, through the real commands."""

import sys
from random import Random

import duckdb
import pytest

from evalhouse.core.workspace import Workspace
from evalhouse.enrich.topics.embedding import count_letters
from tests.support.production import day_of
from tests.support.project import Project

SUBJECTS = {
    "refund": "refund money charged twice",
    "password": "password login locked reset",
    "parcel": "parcel courier delivery tracking",
    "visa": "visa embassy appointment fingerprints",
}
CONFIG = {"topics": {"count": 3}}
OF_RUNS = "select run_id, cohorts ->> 'topic' from eval_records"


def runs_about(subject, day, count=30, *, version="v1", fails=False):
    rng = Random(f"{subject}{day}")
    return [
        {
            "run_id": f"{subject}-{day}-{index}",
            "agent_version": version,
            "started_at": f"{day_of(day)}T00:{index:02}:00Z",
            "input": " ".join([subject, *rng.sample(SUBJECTS[subject].split()[1:], 2)]),
            "output": "An answer.",
            "outcomes": {"success": not fails},
        }
        for index in range(count)
    ]


def centres(project):
    with duckdb.connect(Workspace.open(project.root).raw_database, read_only=True) as db:
        return dict(db.execute("select topic::varchar, centre from topic_centres").fetchall())


def topic_of(project, subject):
    [topic] = {topic for run, topic in project.rows(OF_RUNS) if run.startswith(subject)}
    return topic


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Two nights. The second brings a new subject, and a reply to a request of the first."""
    project = Project(tmp_path_factory.mktemp("topics"), **CONFIG)
    first = runs_about("refund", 1, fails=True) + runs_about("password", 1, fails=True)
    first += runs_about("parcel", 1)
    first[0]["conversation_id"] = "c"
    project.write("inbox/traces/1.jsonl", first)
    project.write("tasks/a.jsonl", [{"id": "t", "input": "My password is locked"}])
    project.build()
    project.first_night = dict(project.rows(OF_RUNS))
    second = runs_about("refund", 24, fails=True) + runs_about("visa", 24, 55)
    second[0] |= {"conversation_id": "c", "input": "parcel courier delivery"}
    project.write("inbox/traces/2.jsonl", second)
    project.build()
    return project


@pytest.fixture
def copy(shop, tmp_path):
    return shop.copy(tmp_path / "copy")


def test_each_subject_is_a_topic_named_by_its_words(shop):
    names = dict(shop.rows("select topic, name from topics"))
    for subject in ("refund", "password", "parcel"):
        assert names.pop(topic_of(shop, subject)).startswith(f"{subject}, ")
    assert names
    assert all(set(n.split(", ")) <= set(SUBJECTS["visa"].split()) for n in names.values())
    assert shop.value("select sum(runs) from topics") == 175


def test_a_later_night_and_a_full_refresh_move_no_run(shop, copy):
    now = dict(shop.rows(OF_RUNS))
    assert shop.first_night.items() < now.items()
    copy.build_records(full_refresh=True)
    assert dict(copy.rows(OF_RUNS)) == now


def test_a_failing_topic_is_listed_until_its_example_is_promoted(copy):
    [row] = copy.run("sql", "uncovered_topics", "-f", "json").json
    assert (row["topic"], row["failed_runs"]) == (topic_of(copy, "refund"), 60)

    assert copy.run("promote", row["example_run_id"], "--set", "incident").code == 0
    assert "topic" not in (copy.root / "tasks/promoted.jsonl").read_text()
    copy.build()
    assert copy.run("sql", "uncovered_topics", "-f", "json").json == []


def test_an_erasure_leaves_nothing_of_its_requests_in_names_or_centres(copy):
    parcel, refund, before = topic_of(copy, "parcel"), topic_of(copy, "refund"), centres(copy)
    gone = "select run_id from agent_runs where run_id like 'parcel%' or input like '%twice%'"
    assert "twice" in str(copy.rows("select input from agent_runs"))

    assert copy.run("erase", *(run for (run,) in copy.rows(gone)), "--yes").code == 0

    after, features = centres(copy), count_letters(["twice"]).indices
    assert before[parcel]
    assert after[parcel] is None
    assert all(before[refund][n] for n in features)
    assert not any(after[refund][n] for n in features)
    names = dict(copy.rows("select topic, name from topics"))
    assert parcel not in names
    assert set(names[refund].split(", ")) == {"refund", "money", "charged"}


def test_expiry_takes_names_and_centres_and_leaves_the_numbers(shop, copy):
    copy.configure(**CONFIG, retention={"messages": "10d"})
    copy.build()
    names, kept = dict(copy.rows("select topic, name from topics")), centres(copy)
    parcel, refund = topic_of(shop, "parcel"), topic_of(shop, "refund")
    assert (names[parcel], kept[parcel]) == (None, None)
    assert kept[refund] == centres(shop)[refund]
    assert dict(copy.rows(OF_RUNS)) == dict(shop.rows(OF_RUNS))


def test_a_gate_watches_topics_only_if_it_names_them(project):
    """Refunds go from all right to all wrong, and parcels the other way, so the mean holds."""
    runs = [
        run
        for day, version in ((24, "v1"), (25, "v2"))
        for subject, fails in (("refund", version == "v2"), ("parcel", version == "v1"))
        for run in runs_about(subject, day, 59, version=version, fails=fails)
    ]
    project.write("inbox/traces/a.jsonl", runs)
    gate = {"metric": "outcome.success", "origin": "production", "margin": 0.3}
    gates = [gate, gate | {"margin": 0.31, "each": "topic"}]
    project.configure(topics={"count": 2}, release={"gates": gates})
    project.build()
    blocked = project.records("from release_scorecard where verdict = 'block'")
    assert [(r["threshold"], r["cohort"], r["cohort_value"]) for r in blocked] == [
        (0.31, "topic", topic_of(project, "refund"))
    ]


def test_too_few_requests_are_noted_and_a_former_settings_topics_go(copy):
    copy.configure(topics={"count": 100})
    said = copy.build()
    assert "1,000 conversations" in said.out + said.err
    assert {topic for _, topic in copy.rows(OF_RUNS)} == {None}


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("cohort", "have one of that name already"),
        ("model", "cannot load topics.model 'models'"),
        ("extra", "pip install 'evalhouse[topics]'"),
    ],
)
def test_a_fault_is_named(project, monkeypatch, fault, words):
    project.configure(topics={"model": "models"} if fault == "model" else {})
    (project.root / "models").mkdir()
    own = {"cohorts": {"topic": "billing"}} if fault == "cohort" else {}
    project.write("inbox/traces/a.jsonl", [run | own for run in runs_about("visa", 1, 55)])
    if fault == "extra":
        monkeypatch.setitem(sys.modules, "evalhouse.enrich.topics.space", None)
    result = project.run("build")
    assert result.code == 2
    assert words in result.err
