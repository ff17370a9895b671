import csv
import io
import json
from contextlib import suppress
from datetime import UTC, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Feedback, Judgment, Label, Outcome, Rejection, Task
from evalhouse.readers.tables import read_table

HEADER = "run_id,criterion,score,reviewer\n"
ROWS = [
    {"run_id": "007", "criterion": "c", "score": 0.1, "reviewer": "é"},
    {"run_id": "1.10", "criterion": "c", "score": 1, "reviewer": "b"},
]
LABELS = [Label("007", "c", 0.1, "é"), Label("1.10", "c", 1, "b")]


def read(kind, content, **options):
    content = content.encode() if isinstance(content, str) else content
    return list(read_table(kind, content, **options))


def outline(records):
    """Each record as its id, and each rejection as its line."""
    return [
        r.line if isinstance(r, Rejection) else getattr(r, r.__struct_fields__[0]) for r in records
    ]


def workbook(formats=(), **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell, number_format in formats:
            sheet[cell].number_format = number_format
    book.save(file := io.BytesIO())
    return file.getvalue()


def parquet(table):
    pq.write_table(table, file := io.BytesIO())
    return file.getvalue()


FILES = {
    "csv": HEADER + "007,c,0.1,é\n1.10,c,1,b",
    "excel csv": "\ufeffsep=;\r\nReview, week 3\r\n\r\nRun ID;CRITERION; Score ;Reviewer;;\r\n"
    '007;c;0,1;é;;\r\n;;;;;\r\n="1.10";c;Pass;b;;\r\n',
    "tsv": "traceId\tcriterion\tscore\treviewer\r007\tc\t10%\té\r1.10\tc\tyes\tb\r",
    "joined csv": HEADER + "007,c,0.1,é\n\ufeff" + HEADER + "1.10,c,1,b\n",
    "jsonl": "\n\n".join(map(json.dumps, ROWS)).replace('"1.10"', "1.10"),
    "json": json.dumps(ROWS, indent=2),
    "wrapped json": json.dumps({"count": 2, "labels": ROWS, "more": [1]}),
    "back to back": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "parquet": parquet(pa.Table.from_pylist(ROWS)),
    "xlsx": workbook(
        [("A3", "000"), ("A4", "0.00"), ("C3", "0")],
        labels=[["Review"], list(ROWS[0]), [7, "c", 0.1, "é"], [1.1, "c", True, "b"]],
        help=[["Give each run a score"]],
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_every_file_type_gives_the_same_labels(name):
    assert read("labels", FILES[name]) == LABELS


def test_each_kind_fills_its_record():
    day = datetime(2026, 12, 1, tzinfo=UTC)
    row = {"run_id": "r", "criterion": "c", "score": "not enough evidence", "span_id": 5}
    label = row | {"reviewer": 7, "labeled_at": "2026-12-01", "severity": "high", "note": " n"}
    judgment = row | {"judge_version": "j", "judged_at": "2026-12-01", "confidence": 0.5}
    assert read("labels", json.dumps(label | {"adjudicated": "yes"})) == [
        Label("r", "c", None, "7", day, "5", "high", " n", adjudicated=True)
    ]
    assert read("judgments", json.dumps(judgment | {"reason": "why"})) == [
        Judgment("r", "c", None, "j", day, 0.5, "why", "5")
    ]
    assert read("feedback", "run_id,signal,value,text\nr, Thumbs ,down,'=bad\nr,copy,,'tis\n") == [
        Feedback("r", "thumbs", 0, "=bad"),
        Feedback("r", "copy", None, "'tis"),
    ]
    assert read("outcomes", "run_id,name,value,observed_at\nr,Refund,'-3,2026-12-01\n") == [
        Outcome("r", "Refund", -3, day)
    ]


def row(run_id):
    return json.dumps(ROWS[0] | {"run_id": run_id})


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (HEADER + 'a,c,1,"two\nlines"\nb,c,,x\nc,c,1,x,extra\nd,c,1,x\ne,c', ["a", 4, 5, "d", 7]),
        (HEADER + 'a,c,1,"open\nb,c,1,x\nc,c,1,"x"\n', [2, "b", "c"]),
        ((HEADER + "a,c,1,x\nb,c,1,é").encode()[:-1], ["a", 3]),
        (
            f'{row("a")[:20]}\n{row("b")}\n\n[1]\n{{"run_id": 1}}\n{row("c")[:-3]}',
            [1, "b", 4, 5, 6],
        ),
        (f"{row('a')}\n".encode() + b'{"run_id": "\xff"}\n' + row("b").encode(), ["a", 2, "b"]),
        (f"[\n{row('a')},\n{row(' ')},\n{row('b')},\n{row('c')[:9]}", ["a", 3, "b", 5]),
        (workbook(s=[[], [], list(ROWS[0]), [], ["a", "c", "?", "x"], [1, "c", 1, "x"]]), [5, "1"]),
        (HEADER + "1.23457E+15,c,1,x\n", [2]),
    ],
    ids=["csv", "quote", "character", "jsonl", "byte", "array", "xlsx", "rounded id"],
)
def test_a_bad_row_costs_only_itself_and_names_its_line(content, expected):
    assert outline(read("labels", content)) == expected


def test_an_unfilled_review_row_is_skipped_but_a_half_filled_one_is_refused():
    records = read("labels", "run_id,criterion,score,reviewer,note\na,c,,,\nb,c,,,odd\nc,c,1,,\n")
    assert [(record.line, record.reason[:18]) for record in records] == [
        (3, "score: it is blank"),
        (4, "reviewer: it is bl"),
    ]


@pytest.mark.parametrize(
    ("others", "month"), [(["13/02/2026"], 2), (["02/13/2026"], 1), ([], None)]
)
def test_a_later_date_settles_the_order_of_day_and_month(others, month):
    lines = [f"r,n,1,{date}\n" for date in ["01/02/2026", *others]]
    first = read("outcomes", "run_id,name,value,observed_at\n" + "".join(lines))[0]
    assert first.observed_at.month == month if month else "the month" in first.reason


def test_a_source_may_rename_and_give_columns():
    line = '{"run": {"ids": ["r"]}, "Verdict": "pass", "score": "other"}'
    options = {"fields": {"run_id": "run.ids[0]", "score": "verdict"}}
    assert read("labels", line, given=["criterion", "reviewer"], **options) == [
        Label("r", "", 1, "")
    ]


@pytest.mark.parametrize(
    ("content", "fields", "cause"),
    [
        ("run,criterion,score,reviewer\n", {}, r"no run_id column \(found: run, criterion"),
        (HEADER.replace("\n", ",Score\n"), {}, "more than one score column"),
        (HEADER, {"note": "remark"}, "no remark column"),
        (HEADER, {"scor": "x"}, "Did you mean 'score'"),
        (FILES["csv"].encode("cp1252"), {}, r"not UTF-8 text \(line 2\)"),
        (HEADER.encode("utf-16"), {}, "not UTF-8"),
        (HEADER.encode("utf-16-le"), {}, "not UTF-8"),
        (FILES["parquet"][:-9], {}, "cut off or damaged"),
        (FILES["xlsx"][:-99], {}, "no readable workbook"),
    ],
    ids=range(9),
)
def test_a_whole_file_is_refused_with_its_cause(content, fields, cause):
    with pytest.raises(BadRecordError, match=cause):
        read("labels", content, fields=fields)


def test_every_sheet_of_labels_is_read_and_named_in_rejections():
    content = workbook(one=[list(ROWS[0]), ["a", "c", 1, "x"]], two=[list(ROWS[0]), ["b", "c", 1]])
    label, rejection = read("labels", content)
    assert label.run_id == "a"
    assert rejection.reason.startswith("Sheet 'two': reviewer")


def test_parquet_types_become_plain_values():
    columns = {
        "run_id": [7.0],
        "signal": pa.array(["s"]).dictionary_encode(),
        "value": pa.array([0.1], pa.float32()),
        "text": [float("nan")],
        "created_at": pa.array([10**9 + 1], pa.timestamp("ns", "Asia/Tokyo")),
    }
    assert read("feedback", parquet(pa.table(columns))) == [
        Feedback("7", "s", 0.1, None, datetime(1970, 1, 1, 0, 0, 1, tzinfo=UTC))
    ]


def test_label_studio_gives_submitted_answers_only():
    results = [
        {"from_name": "grounded", "value": {"choices": ["Yes"]}},
        {"from_name": "tone", "value": {"rating": 4}},
        {"from_name": "why", "value": {"text": ["cites it"]}},
    ]
    annotations = [
        {"completed_by": {"id": 1, "email": "a@example.com"}, "result": results},
        {"completed_by": 2, "result": results[1:2], "updated_at": "2026-12-01T00:00:00Z"},
        {"completed_by": 3, "result": results, "was_cancelled": True},
    ]
    task = {"id": 9, "data": {"case": "r", "score": 0}, "annotations": annotations}
    export = json.dumps([task | {"predictions": [{"result": results}]}, task | {"annotations": []}])
    for path in ("case", "data.case"):
        assert read("labels", export, fields={"run_id": path}) == [
            Label("r", "grounded", 1, "a@example.com", note="cites it"),
            Label("r", "tone", 4, "a@example.com", note="cites it"),
            Label("r", "tone", 4, "2", datetime(2026, 12, 1, tzinfo=UTC)),
        ]


@pytest.mark.parametrize(
    "content",
    [
        "# Billing\nshared: &limits {max_steps: 4}\ntasks:\n- id: 007\n  ideal: no\n  owner: x\n"
        "  expected_tools: [a, b]\n  contract: {<<: *limits}\n  cohorts: {v: 1.10}\n  sets: golden",
        "id,ideal,expected_tools,contract.max_steps,cohorts.v,sets,owner\n"
        '007,no,"a, b",4,1.10,golden,x\n',
        'id,ideal,expected_tools,Max steps,cohorts.v,sets,owner\n007,no,"a, b",4,1.10,golden,x\n',
        '{"item": {"task_id": "007", "ideal": "no", "expected_tools": ["a", "b"], "owner": "x",'
        '"contract": {"max_steps": 4.0}, "cohorts": {"v": 1.10}, "sets": ["golden"]}}',
    ],
    ids=["yaml", "csv", "bare contract column", "item"],
)
def test_every_file_type_gives_the_same_task(content):
    tools, contract, others = '["a","b"]', '{"max_steps":4}', '{"owner":"x"}'
    assert read("tasks", content) == [
        Task("007", None, "no", tools, contract, None, {"v": "1.10"}, ("golden",), others)
    ]


def test_a_message_list_is_canonical_and_no_tools_differs_from_unstated():
    rows = [{"id": 1, "input": [{"role": "user", "content": "é"}], "expected_tools": []}, {"id": 2}]
    assert read("tasks", json.dumps(rows)) == [
        Task("1", '[{"content":"é","role":"user"}]', expected_tools="[]"),
        Task("2"),
    ]


def test_a_bad_or_repeated_task_names_its_line():
    records = read("tasks", "- id: a\n- id: a\n- id: b\n  contract: 3\n- id: c\n  id: d\n- id: e\n")
    assert outline(records) == ["a", 2, 3, 5, "e"]
    assert "also on line 1" in records[1].reason


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("- id: a\n\tinput: b", "broken on line 2"),
        ("- " * 100_000, "nests more"),
        ("- &a [*a]", "aliases expand"),
        ("- &0 a\n" + "".join(f"- &{n + 1} [*{n}, *{n}]\n" for n in range(40)), "aliases expand"),
    ],
    ids=["tab", "deep", "circle", "doubling"],
)
def test_yaml_that_cannot_be_read_says_why(content, cause):
    with pytest.raises(BadRecordError, match=cause):
        read("tasks", content)


@given(st.lists(st.text('ab,;\t|"\n é', min_size=1).filter(str.strip)), st.sampled_from(",;\t|"))
def test_any_note_survives_csv(notes, separator):
    writer = csv.writer(file := io.StringIO(), delimiter=separator, quoting=csv.QUOTE_ALL)
    writer.writerows([[*ROWS[0], "note"], *(["r", "c", 1, "x", note] for note in notes)])
    assert [label.note for label in read("labels", file.getvalue())] == notes


@pytest.mark.parametrize("kind", ["labels", "tasks"])
@given(st.sampled_from(list(FILES)), st.data())
def test_a_damaged_file_never_crashes_the_reader(kind, name, data):
    content = FILES[name] if isinstance(FILES[name], bytes) else FILES[name].encode()
    start = data.draw(st.integers(0, len(content)))
    damaged = content[:start] + data.draw(st.binary(max_size=3)) + content[start + 2 :]
    with suppress(BadRecordError):
        for record in read(kind, damaged, fields={"id": "run_id"} if kind == "tasks" else {}):
            assert record.reason if isinstance(record, Rejection) else outline([record])[0]


def test_devai_labels_all_load(public_data):
    content = (public_data / "devai" / "labels.csv").read_text()
    expected = [float(row["score"]) for row in csv.DictReader(io.StringIO(content))]
    assert [label.score for label in read("labels", content)] == expected
