"""Ingest alone, looking at the raw tables."""

import gzip
import json
import re

import pytest

from evalhouse.core.errors import EvalhouseError
from evalhouse.core.storage.connections import open_raw
from evalhouse.core.workspace import Workspace
from evalhouse.ingest import batch, pieces
from evalhouse.ingest.inputs import find_inputs
from evalhouse.pipeline.load import load_inputs
from tests.readers.spans.building import otlp_span
from tests.support.traces import agent_span, model_span, otlp, run


def load(project):
    return load_inputs(Workspace.open(project.root))


def raw(project, query):
    with open_raw(Workspace.open(project.root)) as db:
        return db.execute(query).fetchall()


def test_loading_a_file_again_or_a_copy_of_it_adds_no_records(project):
    records = [run("r1"), otlp(agent_span("a"), model_span("a", "m"))]
    project.write("inbox/traces/a.jsonl", records)
    assert load(project).new_records["spans"] == 3

    project.write("inbox/traces/a.jsonl", records)
    copy = "".join(json.dumps(record, indent=2) + "\n" for record in records)
    project.write("inbox/traces/deep/er/b.json.gz", gzip.compress(copy.encode()))
    second = load(project)
    assert (second.file_count, second.new_records["spans"]) == (2, 0)
    assert load(project).file_count == 0


def test_a_row_typed_above_a_known_one_does_not_overrule_it(project):
    header, below, above = "run_id,criterion,score,reviewer\n", "r,tone,1,qa\n", "r,tone,0,qa\n"
    for content in (below, above + below, above + below):
        project.write("inbox/labels/a.csv", header + content)
        load(project)
        assert raw(project, "select arg_max(score, (file_id, record_number)) from labels") == [(1,)]
    assert raw(project, "select count(*) from labels") == [(3,)]


def test_a_large_file_is_read_in_pieces_with_true_line_numbers(project, monkeypatch):
    monkeypatch.setattr(pieces, "JOB_BYTES", 20_000)
    lines = [json.dumps(run(None, f"t{number % 7}", padding="x" * 200)) for number in range(300)]
    lines[249] = lines[249][:40]
    project.write("inbox/traces/a.jsonl", "\n".join(lines))
    files = enumerate(find_inputs(Workspace.open(project.root)))
    assert len(list(pieces.plan_jobs(project.root, files))) > 2

    load(project)

    assert raw(project, "select line from rejections") == [(250,)]
    assert raw(project, "select count(distinct trace_id) from spans") == [(299,)]


def test_a_value_too_large_for_its_column_costs_only_its_record(project):
    project.write("inbox/traces/a.jsonl", [run("r1"), run("r2", input_tokens=2**40), run("r3")])
    load(project)
    assert raw(project, "select distinct trace_id from spans order by all") == [("r1",), ("r3",)]
    [(line, reason)] = raw(project, "select line, reason from rejections")
    assert (line, "input_tokens" in reason) == (2, True)


def test_token_counts_whose_sum_overflows_cost_only_their_span(project):
    names = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    counts = {f"gen_ai.usage.{name}": 2**31 - 3 + n for n, name in enumerate(names)}
    spans = [otlp_span({}), otlp_span(counts), otlp_span({"a": 1})]
    project.write("inbox/traces/a.jsonl", list(map(otlp, spans)))
    assert load(project).new_records["spans"] == 2
    [(line, reason)] = raw(project, "select line, reason from rejections")
    assert (line, "input_tokens is out of range" in reason) == (2, True)


def test_the_size_of_chunks_and_files_changes_no_row(project, monkeypatch):
    monkeypatch.setattr(batch, "_RECORDS_PER_CHUNK", 2)
    monkeypatch.setattr(batch, "_RECORDS_PER_FILE", 4)
    spans = [model_span(f"t{number}", "m") for number in range(9)]
    records = [run(f"r{n}", input=f"{n % 3} pat@example.com", output=f"a{n}") for n in range(9)]
    project.write("inbox/traces/a.jsonl", [*records, otlp(*spans)])
    everything = "select spans::varchar from spans union all select messages::varchar from messages"
    load(project)
    in_chunks = sorted(raw(project, everything))

    monkeypatch.undo()
    Workspace.open(project.root).raw_database.unlink()
    load(project)

    assert sorted(raw(project, everything)) == in_chunks
    assert (len(in_chunks) > 18, "pat@" in str(in_chunks)) == (True, False)


def test_text_is_redacted_alike_in_every_input_and_ids_are_not(project):
    email, key, card = "pat@example.com", "sk-" + "a1B2" * 12, "4111 1111 1111 1111"
    call = {"name": "mail", "arguments": {"to": email}, "result": f"Paid with {card}"}
    record = run(f"run-{email}", f"task-{email}", input=f"I am {email}", tool_calls=[call], key=key)
    project.write("inbox/traces/a.jsonl", [record])
    project.write("tasks/a.jsonl", [{"id": f"task-{email}", "ideal": email}])
    project.write("inbox/labels/a.csv", f"run_id,criterion,score,reviewer\nr1,c,{email},ann\n")
    load(project)

    stored = str(
        raw(project, "select input, output, attributes->>'key' from spans")
        + raw(project, "select content, tool_calls from messages")
        + raw(project, "select ideal from tasks union all select reason from rejections")
    )
    assert not any(secret in stored for secret in (email, key, card))
    pseudonyms = set(re.findall(r"\[(\w+):([0-9a-f]{16})\]", stored))
    assert sorted(kind for kind, _ in pseudonyms) == ["api_key", "card", "email"]
    assert raw(project, "select trace_id, task_id from spans where position = 0") == [
        (f"run-{email}", f"task-{email}")
    ]


def test_sources_are_found_by_pattern_folder_or_literal_name(project):
    project.configure(
        sources=[
            {"path": "../exports/**/*.json"},
            {"path": str(project.root.parent / "elsewhere")},
            {"path": "odd [1]/a.csv", "kind": "labels"},
        ]
    )
    for name in (
        "../exports/a/b.json",
        "../exports/skipped.txt",
        "../elsewhere/c.jsonl",
        "odd [1]/a.csv",
        "inbox/Labels/d.csv",
        "inbox/labels/~$d.xlsx",
        "inbox/traces/.DS_Store",
        "inbox/traces/e.jsonl.tmp",
    ):
        project.write(name, "")

    found = {file.name: file.kind for file in find_inputs(Workspace.open(project.root))}

    assert found == {
        "../exports/a/b.json": "traces",
        str(project.root.parent / "elsewhere" / "c.jsonl"): "traces",
        "odd [1]/a.csv": "labels",
        "inbox/Labels/d.csv": "labels",
    }


def test_a_lost_key_stops_the_load_instead_of_duplicating_everything(project):
    load(project)
    (project.root / ".evalhouse" / "key").unlink()
    with pytest.raises(EvalhouseError, match="backup"):
        load(project)
