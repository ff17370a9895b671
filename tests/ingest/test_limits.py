"""Input beyond a limit costs only itself, and real sizes lie within the limits."""

import gzip
import io
import json
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard

from evalhouse.ingest import reading, rows
from evalhouse.readers import limits
from tests.pipeline.test_load import load, raw
from tests.support.traces import run

MB = 1 << 20


def gzip_of(unit):
    return gzip.compress(unit * (MB // len(unit))) * 4096


def workbook(sheet_rows):
    openpyxl.Workbook().save(empty := io.BytesIO())
    with (
        zipfile.ZipFile(empty) as old,
        zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"<sheetData>", b"<sheetData>" + sheet_rows))
    return out.getvalue()


def parquet(column):
    pq.write_table(pa.table({"a": column}), out := io.BytesIO(), store_schema=False)
    return out.getvalue()


def repeated(text, count):
    return pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int32()), count), [text])


def zstd_frames():
    frame = zstandard.compress(b"{" + b" " * 3 * MB)
    return (len(frame).to_bytes(4) + frame) * 4096


def inspect_log():
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", "{}")
        archive.writestr("samples/1_epoch_1.json", "{}")
        archive.getinfo("samples/1_epoch_1.json").file_size = 4000 * MB
    return out.getvalue()


def yaml_aliases():
    levels = [f"  a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(12)]
    return "\n".join(["- id: t", "  a0: &a0 x", *levels]).encode()


BOMBS = {
    "inbox/traces/blank.gz": lambda: gzip_of(b" "),
    "inbox/traces/runs.gz": lambda: gzip_of(b'{"input":"a","output":"b"}\n'),
    "inbox/labels/rows.gz": lambda: gzip_of(b"a,b\n"),
    "inbox/labels/blank.xlsx": lambda: workbook(b" " * 9 * MB),
    "inbox/labels/far.xlsx": lambda: workbook(b'<row r="2000000000"/>'),
    "inbox/labels/wide.xlsx": lambda: workbook(b'<row><c r="XFD1"/></row>' * 100_000),
    "inbox/labels/text.parquet": lambda: parquet(repeated("x" * 100_000, 100_000)),
    "inbox/labels/nulls.parquet": lambda: parquet(pa.nulls(5_000_000, pa.int8())),
    "inbox/traces/list.parquet": lambda: parquet(
        pa.ListArray.from_arrays([0, 50_000], repeated("x" * 100_000, 50_000))
    ),
    "inbox/traces/frames.pb": zstd_frames,
    "inbox/traces/log.eval": inspect_log,
    "tasks/aliases.yml": yaml_aliases,
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_bomb_is_refused(project, monkeypatch, name):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 4 * MB)
    project.write(name, BOMBS[name]())
    project.write("inbox/traces/a.jsonl", [run("r1")])

    assert sum(load(project).new_records.values()) == 1
    reasons = " ".join(reason for (reason,) in raw(project, "select reason from rejections"))
    assert "unpack" in reasons or "expand" in reasons


def test_a_record_that_is_too_deep_or_too_large_costs_only_itself(project, monkeypatch):
    monkeypatch.setattr(rows, "MAX_RECORD_BYTES", MB)
    nested = [
        json.dumps(run(f"d{n}", a="?")).replace('"?"', "[" * n + "]" * n) for n in (500, 10**5)
    ]
    lines = [*nested, json.dumps(run("large", output="x" * 2 * MB)), json.dumps(run("r1"))]
    project.write("inbox/traces/a.jsonl", "\n".join(lines))

    load(project)

    assert raw(project, "select distinct trace_id from spans order by all") == [("d500",), ("r1",)]
    [deep, large] = raw(project, "select reason from rejections order by line")
    assert ("nested too deeply" in deep[0], "1 MB" in large[0]) == (True, True)


def test_a_file_of_nothing_but_bad_records_is_given_up(project, monkeypatch):
    monkeypatch.setattr(reading, "MAX_REJECTIONS_IN_A_ROW", 20)
    project.write("inbox/traces/a.jsonl", [{"a": 1}] * 1000)
    load(project)
    [(first,), (last,)] = raw(project, "select reason from rejections order by line")
    assert ("all 20." in first, "rest was not read" in last) == (True, True)


def test_a_tool_result_of_20_mb_is_graded_and_shown(project):
    result = "a word " * 3 * MB + "end"
    record = run("r1", tool_calls=[{"name": "fetch", "arguments": {}, "result": result}])
    project.configure(contract={"forbidden_tools": ["fetch"]})
    project.write("inbox/traces/a.jsonl.gz", gzip.compress(json.dumps(record).encode(), 1))

    project.build()

    assert (
        project.value("select verdict from run_grades where grader = 'forbidden_tools'") == "fail"
    )
    assert project.value("select length(result) from tool_calls") == len(result)
    assert "a word" in project.run("show", "r1").out


def test_a_table_of_blank_cells_and_no_header_is_empty(project):
    project.write("inbox/labels/a.csv", b"\x1f")
    assert load(project).rejection_count == 0
