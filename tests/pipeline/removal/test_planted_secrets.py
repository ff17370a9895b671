"""Every kind of secret in every field of every input, and what redaction does to real runs."""

import json

import pytest

from evalhouse.ingest.redaction.redactor import Redactor
from tests.enrich.judges.server import JudgeServer, completion, verdict
from tests.ingest.redaction.test_redaction import BODY, PEM
from tests.support.project import Project
from tests.support.search import leaks
from tests.support.traces import agent_span, model_span, otlp, run, span, tool_span

# Each secret as it is planted, and the part of it that no file may hold.
SECRETS = {
    f"sk-{BODY}": BODY,
    PEM: BODY,
    "Bearer zq9Bearer8Token7": "zq9Bearer8Token7",
    "postgres://app:zqUrlWord9@db/app": "zqUrlWord9",
    "password=zqNamedWord9": "zqNamedWord9",
    json.dumps(json.dumps({"authorization": "zqNestedWord9"})): "zqNestedWord9",
    json.dumps({"name": "password", "value": "zqPairedWord9"}): "zqPairedWord9",
    "zqann@example.com": "zqann",
    "+1 415 555 0132": "555 0132",
    "4111 1111 1111 1111": "4111 1111",
    "DE89 3704 0044 0532 0130 00": "3704 0044",
    "BADGE-7781": "BADGE-7781",
}
ALL = " , ".join(SECRETS)
OBJECT = {"note": ALL, ALL: 1, "password": "zqNamedWord9", "ssn": "zqDropped", "in": [*SECRETS]}
HIDDEN = [*SECRETS.values(), "zqDropped"]


def traces():
    text, named = json.dumps(OBJECT), {ALL: ALL}
    call = {"id": ALL, "function": {"name": ALL, "arguments": text}}
    messages = [
        *({"role": role, "content": ALL} for role in ("system", "user")),
        {"role": "assistant", "content": ALL, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": ALL, "content": text},
        {"role": "assistant", "content": ALL},
        {"role": "user", "content": f"That is wrong. {ALL}"},
        {"role": "assistant", "content": ALL},
    ]
    events = [
        {"type": "model_call", "model": ALL, "output": ALL},
        {"type": "tool_requested", "call_id": ALL, "name": ALL, "arguments": OBJECT},
        {"type": "effect_completed", "work_id": ALL, "receipt_id": ALL, "error": ALL},
        {"type": "guardrail", "name": ALL, "action": "flag"},
        {"type": "retrieval", "query": ALL, "documents": [{"id": ALL, "text": ALL}]},
        {"type": "handoff", "to": ALL},
        {"type": ALL},
    ]
    fields = dict.fromkeys(("prompt_version", "model_name", "conversation_id", "tenant"), ALL)
    fields |= dict.fromkeys(("cohorts", "tool_versions", "environment"), named)
    spans = [
        agent_span("t", input__value=ALL, output__value=ALL, **{ALL: OBJECT}),
        model_span("t", "m", gen_ai__response__model=ALL, gen_ai__response__id=ALL, error=ALL),
        tool_span("t", "c", ALL, OBJECT, gen_ai__tool__call__result=OBJECT),
        span("t", "s", "agent", password="zqNamedWord9", ssn="zqDropped") | {"name": ALL},
    ]
    yield otlp(*spans, service__name=ALL, host=OBJECT)
    yield run("chat", messages=messages, metadata=OBJECT, outcomes={ALL: 1}, **fields)
    yield run("events", version=ALL, input=ALL, events=events, error=ALL)
    yield run("plain", version="v2", input=OBJECT, output=ALL, tool_calls=[call | {"result": ALL}])
    for secret in SECRETS:
        yield run("refused", started_at=secret)
        yield run("refused", started_at=f"on the day that is named in {secret}")
        yield run("refused", messages=[{"role": secret, "content": "Hi"}])


def tables():
    scored = {"run_id": "chat", "criterion": ALL, "score": 1}
    said = dict.fromkeys(("reviewer", "note", "severity", "criterion_version"), ALL)
    refused = [{"score": secret, "value": secret} for secret in SECRETS]
    for kind, row in {
        "labels": scored | said,
        "judgments": scored | {"judge_version": ALL, "reason": ALL},
        "feedback": {"run_id": "chat", "signal": ALL, "text": ALL},
        "outcomes": {"run_id": "chat", "name": ALL, "value": 1},
    }.items():
        yield f"inbox/{kind}/a.jsonl", [row, *(row | fault for fault in refused)]
    task = {"id": "t1", "input": ALL, "ideal": ALL, "cohorts": {ALL: ALL}, "sets": [ALL]}
    task |= {"expected_tools": [{"name": ALL, "arguments": OBJECT}], "other": OBJECT}
    task |= {"contract": {"exact": ALL, "arguments": {"lookup": {"note": ALL}}}}
    yield "tasks/a.jsonl", [task, *({"id": "t2", "contract": {each: 1}} for each in SECRETS)]


def test_no_planted_secret_reaches_a_file_the_terminal_or_the_judge(project):
    with JudgeServer(lambda _: completion(verdict(1, reason=ALL))) as server:
        project.configure(
            privacy={"patterns": {"badge": r"(?i)BADGE-\d+"}, "drop": ["ssn"]},
            judge={"model": "m", "base_url": server.url, "criteria": ["task_completion"]},
            graders={"telling": {"python": "telling:grade", "dimension": "task"}},
            contract={"json_schema": {"const": ALL}},
        )
        project.write(
            "telling.py", "def grade(run, task):\n    raise OSError(open(__file__ + '.txt').read())"
        )
        project.write("telling.py.txt", ALL)
        for number, record in enumerate(traces()):
            project.write(f"inbox/traces/{number}.jsonl", [record])
        for name, rows in tables():
            project.write(name, rows)
        results = [
            project.build(dagster=True),
            project.run("show", "chat"),
            project.run("gate", "v1", "v2"),
        ]
    (project.root / "telling.py.txt").unlink()
    filled = (
        "human_labels",
        "llm_judge_results",
        "user_feedback_signals",
        "rejected_records",
        "tasks",
    )
    assert all(project.value(f"select count(*) from {table}") for table in filled)
    assert project.value("select count(*) from agent_runs") == 4
    assert len(server.requests) >= 2

    project.write("sent.json", json.dumps(server.requests))
    project.write("printed.txt", "".join(result.out + result.err for result in results))
    found = leaks(project, *HIDDEN, *map(str.lower, HIDDEN))
    assert not found


def test_a_files_name_is_redacted_where_it_is_shown(project):
    project.write("inbox/traces/from ann@example.com (1).jsonl", [run("r"), run("s", trial=[])])
    assert "ann@" not in project.build().out
    names = project.rows(
        "select file from rejected_records union select source_file from agent_runs"
    )
    assert ["[email:" in name for (name,) in names] == [True]


@pytest.mark.parametrize("table", ["run_grades", "run_metrics"])
def test_redaction_changes_no_grade_or_outcome_of_public_runs(agentdojo, unredacted, table):
    query = f"select columns(lambda name: name != 'reason') from {table} order by all"
    assert agentdojo.rows(query) == unredacted.rows(query)
    with_pseudonyms = "select count(*) from tool_calls where contains(arguments, '[email:')"
    assert agentdojo.value(with_pseudonyms) > unredacted.value(with_pseudonyms) == 0


@pytest.fixture(scope="module")
def unredacted(agentdojo, tmp_path_factory):
    """The same files, read in this process by a redactor that changes nothing."""
    project = Project(tmp_path_factory.mktemp("unredacted"))
    project.write("evalhouse.yml", (agentdojo.root / "evalhouse.yml").read_text())
    (project.root / "inbox").symlink_to(agentdojo.root / "inbox")
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr("evalhouse.core.parallel._MAX_WORKERS", 1)
        for method in ("text", "column"):
            patched.setattr(Redactor, method, lambda _, given: given)
        project.build_records()
    return project
