import pytest

from evalhouse.core.runs import load_runs
from tests.support.project import Project
from tests.support.traces import otlp, run, span, trace_id

EVENTS = [
    {"type": "tool_requested", "span_id": "s1", "name": "search", "result": "\x1b[2J" + "x" * 900},
    {"type": "tool_requested", "span_id": "s2", "name": "refund", "result": "done"},
    {"type": "retrieval", "span_id": "s3", "parent_id": "s1", "doc_ids": ["policy"]},
    {"type": "answer", "span_id": "s4", "text": "Refunded"},
]


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("show"), contract={"forbidden_tools": ["refund"]})
    cycle = otlp(span("cycle", "a", parent="b"), span("cycle", "b", parent="a"))
    runs = [run("r1", input="Hi", events=EVENTS, outcomes={"success": False}), run("r10")]
    project.write("inbox/traces/runs.jsonl", [*runs, run("it's-long"), cycle])
    said = {"run_id": "r1", "criterion": "safe", "score": 0}
    project.write("inbox/labels/a.jsonl", [said | {"reviewer": "a", "span_id": "s2"}])
    project.write("inbox/judgments/a.jsonl", [said | {"judge_version": "j", "span_id": "gone"}])
    project.write("inbox/feedback/a.jsonl", [{"run_id": "r1", "signal": "flag", "span_id": "s3"}])
    project.build()
    return project


def test_notes_stand_at_their_spans_in_the_order_of_the_tree(shown):
    rows = shown.run("show", "r1", "--format", "json").json
    order = [(row["kind"], row["name"], row["span_id"]) for row in rows]
    expected = [
        ("tool", "search", "s1"),
        ("retrieval", None, "s3"),
        ("feedback", "flag", "s3"),
        ("tool", "refund", "s2"),
        ("grade", "forbidden_tools", "s2"),
        ("label", "safe", "s2"),
        ("other", "answer", "s4"),
        ("judgment", "safe", "gone"),
        ("outcome", "success", None),
    ]
    assert [step for step in order if step in expected] == expected
    assert [row["depth"] for row in rows if row["depth"] is not None] == [0, 1, 2, 1, 1]


def test_the_tree_shortens_texts_and_keeps_them_from_the_terminal(shown):
    out = shown.run("show", "r1").out
    assert out.index("tool refund") < out.index("grade forbidden_tools") < out.index("Answer:")
    assert "\x1b" not in out
    assert "x" * 900 not in out
    assert "x" * 900 in shown.run("show", "r1", "--full").out


def test_spans_on_a_cycle_are_each_shown_once(shown):
    rows = shown.run("show", trace_id("cycle"), "--format", "json").json
    assert sorted(row["name"] for row in rows if row["depth"] is not None) == ["a", "b"]


def test_a_run_is_found_by_a_unique_prefix_and_else_suggested(shown):
    assert shown.run("show", "it's").out.startswith("Run it's-long")
    assert "such as r1, r10" in shown.run("show", "r").err
    missing = shown.run("show", "its-long")
    assert missing.code == 2
    assert "Did you mean 'it's-long'?" in missing.err


def test_many_runs_load_in_the_order_asked_for_and_can_be_blind(shown):
    with shown.connect() as db:
        runs = load_runs(db, ["r10", "absent", "r1"])
        [blind] = load_runs(db, ["r1"], steps_only=True).values()
    assert list(runs) == ["r10", "r1"]
    assert [len(each.labels) for each in runs.values()] == [0, 1]
    assert (blind.spans, blind.grades, blind.labels) == (runs["r1"].spans, [], [])
