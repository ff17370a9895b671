"""One workspace whose text expires step by step, through the real commands."""

import hashlib
import json
import shutil
import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from tests.support.project import Project
from tests.support.search import leaks
from tests.support.traces import agent_span, otlp, run, tool_span, trace_id

CONFIG = {
    "cohorts": ["plan", "customer"],
    "privacy": {"personal_cohorts": ["customer"]},
    "contract": {"regex": "shipped", "arguments": {"lookup": {"n": 1}}, "tenant_scope": ["text"]},
    "contracts": [{"cohort": {"customer": "zq-scoped"}, "max_steps": 0}],
    "release": {"gates": [{"metric": "grade.task", "min": 0.9, "each": "customer"}]},
    "graders": {"long": {"python": "graders:long", "dimension": "task"}},
    "sources": [{"path": "inbox/traces/asked.jsonl", "fields": {"task_id": "input"}}],
}
GRADER = (
    "def long(run, task):\n    return len(run.final_output or '') > 12, None, run.final_output\n"
)
TEXT_FIELDS = ("messages", "tool_arguments", "attributes", "errors", "notes", "identifiers")
RETENTION = dict.fromkeys(TEXT_FIELDS, "30d") | {"tool_results": "7d"}
KINDS = ("question", "argument", "result", "answer", "attribute", "error", "note", "reason", "said")
FACTS = {
    "select run_id, grader, verdict, score, evidence_span_id, grader_version from run_grades",
    "from run_metrics",
    "select * exclude (user_input, final_output, conversation_id, cohorts) from eval_records",
    "select list_sort(list(run_id)) from eval_records group by conversation_id, cohorts",
    "select run_id, position, tool_name, tool_call_status, is_retry from tool_calls",
    "select * exclude (text, evidence) from user_feedback_signals",
}


def ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).isoformat()


def chat(name, days, answer="shipped", history=(), **fields):
    def call(number):
        arguments = json.dumps({"n": number, "text": f"zq-{name}-argument"})
        function = {"name": "lookup", "arguments": arguments}
        return {"role": "assistant", "tool_calls": [{"id": f"c{number}", "function": function}]}

    messages = [
        {"role": "system", "content": "Be kind to all."},
        *history,
        {"role": "user", "content": f"zq-{name}-question"},
        call(1),
        {"role": "tool", "tool_call_id": "c1", "content": f"zq-{name}-error", "is_error": True},
        call(2),
        {"role": "tool", "tool_call_id": "c2", "content": f"zq-{name}-result"},
        {"role": "assistant", "content": "Let me see."},
        {"role": "user", "content": f"That is wrong, this is useless. zq-{name}-said"},
        {"role": "assistant", "content": f"zq-{name}-answer {answer}"},
    ]
    metadata = {"plan": "gold", "remark": f"zq-{name}-attribute"}
    started = {"started_at": ago(days)}
    return run(name, messages=messages, metadata=metadata, **started | fields)


def identifiers(name):
    return [f"zq{name}{kind}" for kind in ("tenant", "talk", "customer")]


def named(name):
    tenant, talk, customer = identifiers(name)
    return {"tenant": tenant, "conversation_id": talk, "customer": customer, "chat": talk}


def words(name, kinds=KINDS):
    return [f"zq-{name}-{kind}" for kind in kinds]


def facts(project):
    return {query: sorted(map(repr, project.rows(query))) for query in FACTS}


def remarks(project, *names):
    scored = {"criterion": "task_completion", "score": 1}
    labels = [{"run_id": n, "reviewer": "a", "note": f"zq-{n}-note"} | scored for n in names]
    verdicts = [
        {"run_id": n, "judge_version": "j", "reason": f"zq-{n}-reason"} | scored for n in names
    ]
    comments = [{"run_id": n, "signal": "thumbs_down", "text": f"zq-{n}-said"} for n in names]
    for kind, rows in {"labels": labels, "judgments": verdicts, "feedback": comments}.items():
        project.write(f"inbox/{kind}/{len(names)}.jsonl", rows)


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("retention"), **CONFIG)
    project.write("graders.py", GRADER)
    talk = {"task_id": None, "conversation_id": "talk"}
    earlier = [
        {"role": "user", "content": "This is useless."},
        {"role": "assistant", "content": "So."},
    ]
    runs = [
        chat("old", 40, answer="lost", **named("old")),
        chat("middle", 10, **named("middle")),
        run("again", "t2", "v2", output="lost", started_at=ago(40), **named("old")),
        chat("scoped", 40, cohorts={"customer": "zq-scoped"}),
        chat("new", 1, version="v2"),
        run("crashed", output=None, error="zq-crashed-error", started_at=ago(40)),
        run("first", messages=earlier, started_at=ago(31), **talk),
        chat("second", 2, history=earlier, **talk),
    ]
    project.write("inbox/traces/a.jsonl", runs)
    project.write(
        "inbox/traces/asked.jsonl", [run("asked", None, input="Why?", started_at=ago(40))]
    )
    remarks(project, "old", "middle", "new")
    project.build(dagster=True)
    story = SimpleNamespace(project=project, before=facts(project))
    story.planted = leaks(project, *words("old"))
    story.named = leaks(project, *identifiers("old"))

    project.configure(**CONFIG, retention=RETENTION)
    project.build(dagster=True)
    story.expired, story.snapshot = facts(project), project.snapshot()
    story.leaks = leaks(project, *words("old"), *words("middle"), *words("new"), "zq-crashed")
    story.second_build = project.build(dagster=True).out
    return story


def test_each_field_leaves_every_file_at_its_own_age(story):
    assert set(story.planted) == set(words("old"))
    gone = words("middle", ["result", "error"])
    assert set(story.leaks) == {*words("middle"), *words("new")} - {*gone}


def test_identifiers_leave_every_file_at_their_age_and_decisions_still_replay(story):
    old, young = identifiers("old"), identifiers("middle")
    assert set(story.named) == set(old)
    for place in ("decisions", "dagster"):
        assert any(place in name for name in story.named["zqoldcustomer"])
    assert set(leaks(story.project, *old, *young, "zq-scoped")) == set(young)
    for (decision,) in story.project.rows("select decision_id from release_decisions"):
        assert story.project.run("replay", decision).code == 0


def test_a_conversation_keeps_its_id_until_its_last_run_is_due(story):
    query = "select conversation_id from agent_runs where run_id in ('first', 'second')"
    assert story.project.rows(query) == [("talk",), ("talk",)]


def test_grades_metrics_and_identity_stay_as_they_were(story):
    assert story.expired == story.before
    assert "Nothing new" in story.second_build
    assert story.project.rows(
        "select final_output, expired_fields from agent_runs where run_id = 'middle'"
    ) == [("zq-middle-answer shipped", ["tool_results"])]


def test_evidence_hashes_a_task_that_an_expired_message_names_as_it_does_a_fresh_one(story):
    digest = hashlib.md5(b"Why?").hexdigest()
    found = leaks(story.project, "Why?", digest)
    assert any("decisions" in name for name in found[digest])
    assert not any("decisions" in name for name in found["Why?"])


def test_the_rewritten_warehouse_keeps_its_descriptions(story):
    query = "select count(*) from duckdb_columns() where not internal and comment is null"
    assert story.project.value(query) == 0


def test_a_full_refresh_and_a_file_read_again_change_nothing(story, tmp_path):
    project = story.project.copy(tmp_path / "copy")  # which gives every file a new stamp
    shutil.copy(project.root / "inbox/traces/a.jsonl", project.root / "inbox/traces/b.jsonl")
    project.build("--full-refresh")
    assert project.snapshot() == story.snapshot
    assert not leaks(project, *words("old"), *identifiers("old"))


@pytest.fixture(scope="module")
def later(story, tmp_path_factory):
    """With other graders and sources, a late old run, and runs that reuse old words and ids."""
    project = story.project.copy(tmp_path_factory.mktemp("later") / "copy")
    contract = CONFIG["contract"] | {"regex": "lost", "forbidden_tools": ["lookup"]}
    sources = [{"path": "inbox/traces/a*", "fields": {"task_id": "input"}}]
    project.configure(**CONFIG | {"contract": contract, "sources": sources}, retention=RETENTION)
    runs = [
        chat("late", 50, answer="lost"),
        run("crashed", version="v2", input="Why?", output="lost", started_at=ago(0)),
        run("echo", messages=[{"role": "user", "content": "zq-old-question"}]),
    ]
    project.write("inbox/traces/c.jsonl", runs)
    remarks(project, "late")
    project.build()
    return project


def grades(project, run_id):
    return dict(project.rows("select grader, verdict from run_grades where run_id = ?", run_id))


def test_a_changed_grader_abstains_only_where_its_text_is_gone(later):
    expected = {"regex": "abstain", "forbidden_tools": "fail", "arguments": "fail", "long": "pass"}
    assert grades(later, "old").items() >= expected.items()
    assert grades(later, "middle")["regex"] == "fail"


def test_a_run_that_arrives_too_old_is_graded_and_then_expires(later):
    assert grades(later, "late")["regex"] == "pass"
    assert not leaks(later, *words("late"))


def test_expired_runs_keep_their_tasks_when_sources_change(later):
    tasks = dict(later.rows("select run_id, task_id from agent_runs"))
    assert (tasks["old"], tasks["asked"]) == ("t1", "Why?")


def test_a_new_run_is_whole_although_it_shares_an_expired_runs_words_or_id(later):
    assert later.value("select input from agent_runs where run_id = 'echo'") == "zq-old-question"
    assert later.value("select input from agent_runs where run_id = 'old'") == "[expired]"
    assert grades(later, "crashed~v2~t1")["regex"] == "pass"
    assert grades(later, "crashed~v1~t1")["no_crash"] == "fail"


def test_text_expires_on_a_night_without_input_and_only_clean_files_go(project):
    project.configure(
        retention={"messages": "1s", "tool_results": "1s", "notes": "1s", "inbox": "0d"}
    )
    project.write("inbox/traces/torn.jsonl", json.dumps(run("whole")) + '\n{"run_id": "half')
    project.write("inbox/traces/bad.jsonl", [run("good"), run("bad", latency_ms="fast")])
    project.write("inbox/traces/a.jsonl", [run("undated", output="zq-undated-answer")])
    project.write("tasks/a.jsonl", [{"id": "t1", "ideal": "undated"}])
    (project.root / "inbox/traces/link.jsonl").symlink_to(project.write("../b.jsonl", [run("b")]))
    remarks(project, "absent")
    project.build()
    left = {path.name for path in project.root.glob("[it]*/**/*.jsonl")}
    assert left == {"torn.jsonl", "bad.jsonl", "link.jsonl", "a.jsonl"}
    assert not (project.root / "inbox/traces/a.jsonl").exists()
    time.sleep(1)
    project.build()
    assert not leaks(project, "zq-undated", "zq-absent")
    assert grades(project, "undated")["ideal"] == "pass"


def test_time_alone_starts_a_build_and_a_late_span_expires_too(project):
    def call(name):
        return tool_span("t", name, "lookup", {}, gen_ai__tool__call__result=f"zq-{name}-result")

    project.write("inbox/traces/a.jsonl", [otlp(agent_span("t"), call("early"))])
    project.configure(retention={"tool_results": "0d"})
    project.build()
    project.write("inbox/traces/b.jsonl", [otlp(call("late")), run("soon", started_at=ago(0.9999))])
    project.configure(retention={"tool_results": "0d", "messages": "1d"})
    project.build()
    assert not leaks(project, "zq-early", "zq-late")
    assert project.value("select count(*) from tool_calls where run_id = ?", trace_id("t")) == 2
    if expires_at := project.value("select expires_at from build_info"):
        time.sleep(max((expires_at - datetime.now(UTC)).total_seconds(), 0))
    project.build()
    assert project.value("select input from agent_runs where run_id = 'soon'") == "[expired]"


def test_real_exports_lose_their_words_and_keep_their_numbers(project, sdk_exports):
    shutil.copytree(sdk_exports, project.root / "inbox" / "traces")
    project.build()
    before, result = facts(project), "arrives on Friday"
    assert leaks(project, "Where is my order")
    project.configure(retention=dict.fromkeys(("messages", "tool_arguments", "tool_results"), "0d"))
    project.build()
    assert not leaks(project, "Where is my order", '"order":"A100"', "customer-support", result)
    snapshot = project.snapshot()
    project.build("--full-refresh")
    assert facts(project) == before
    assert project.snapshot() == snapshot


def test_an_age_needs_its_unit(project):
    project.configure(retention={"messages": 30})
    result = project.run("build")
    assert (result.code, "30d" in result.err) == (2, True)
