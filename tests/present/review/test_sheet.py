import csv
import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhouse.core.errors import BadRecordError
from evalhouse.present.review.blinding import Blindfold
from evalhouse.present.review.sheet import sheet_id
from evalhouse.readers.tables.aliases import alias_of, id_of
from tests.present.review.conftest import FORMULA, VERSION


def export(project, *options, name="sheet.csv"):
    path = project.root / name
    result = project.run("review", "--export", path, *options)
    assert result.code == 0, result.err
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def hand_in(project, name, rows):
    with project.write(f"inbox/labels/{name}", "").open(
        "w", encoding="utf-8", newline=""
    ) as stream:
        writer = csv.DictWriter(stream, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def as_a_spreadsheet_reads(cell):
    try:
        return float(cell)
    except ValueError:
        return cell


def test_the_sheet_is_blind_and_holds_no_formula(queue):
    rows = export(queue)
    assert len(rows) == 6 * 3
    assert {row["input"] for row in rows} == {f"'{FORMULA}"}
    cells = [cell for row in rows for cell in row.values()]
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
    assert not [cell for cell in cells if VERSION in cell or "build-8" in cell or "JUDGE" in cell]
    assert "plain-id" in cells
    assert all("tool lookup ok" in row["steps"] for row in rows)


def test_an_existing_sheet_is_not_replaced(queue):
    path = queue.write("sheet.csv", "filled")
    assert queue.run("review", "--export", path).code == 2
    assert path.read_text() == "filled"


def test_with_nothing_to_do_no_file_is_written(queue):
    path = queue.root / "empty.csv"
    assert "Nothing is left" in queue.run("review", "--adjudicate", "--export", path).out
    assert not path.exists()


def test_partly_filled_sheets_import_and_a_third_settles_them(queue):
    workbook = openpyxl.Workbook()
    rows = export(queue, "--reviewer", "qa-1")
    workbook.active.append(list(rows[0]))
    for row in rows:
        row["score"] = "4" if row["criterion"] == "tone" else ""
        workbook.active.append([as_a_spreadsheet_reads(cell) for cell in row.values()])
    workbook.save(queue.write("inbox/labels/first.xlsx", ""))
    second = export(queue, name="second.csv")
    [disputed] = [
        row for row in second if (row["run_id"], row["criterion"]) == ("plain-id", "tone")
    ]
    disputed.update(score="1", reviewer="qa-2", note=f"'{FORMULA}")
    hand_in(queue, "second.csv", second)
    queue.build()

    assert queue.rows("from rejected_records") == []
    labels = dict(queue.rows("select run_id, human_labels from eval_records"))
    assert json.loads(labels.pop("plain-id")) == {"tone": 2.5}
    assert [json.loads(each) for each in labels.values()] == [{"tone": 4}] * 5
    assert queue.value("select max(note) from human_labels") == FORMULA

    [row] = export(queue, "--adjudicate", "--reviewer", "lead", name="third.csv")
    assert row["scores_so_far"] == f"qa-1: 4\nqa-2: 1 {FORMULA}"
    hand_in(queue, "third.csv", [row | {"score": "2"}])
    queue.build()
    assert (
        queue.value("select human_labels from eval_records where run_id = 'plain-id'")
        == '{"tone":2}'
    )
    assert queue.rows("from label_disagreements") == []


@given(st.text(min_size=1))
def test_an_alias_gives_its_id_back_and_a_changed_one_is_refused(id_):
    alias = alias_of(id_)
    assert id_of(alias) == id_
    with pytest.raises(BadRecordError):
        id_of(alias[:-1])


@pytest.mark.parametrize(
    "id_",
    [
        "007",
        "1.10",
        "12345678901234567890",
        "1e5",
        "mar-1",
        "2026-12-01",
        "TRUE",
        "-a",
        "a~b",
        "v2-a",
        "run_new",
    ],
)
def test_ids_that_a_spreadsheet_alters_or_that_name_a_version_get_aliases(id_):
    assert sheet_id(id_, Blindfold(["v2", "new"])) == alias_of(id_)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("I am bot_v2, not v20.", "I am bot_[hidden], not v20."),
        ("2 new items", "2 new items"),
        ("I am V2.", "I am [hidden]."),
        (
            r'{"log": "start\nv2\tv2\u000av2"}',
            r'{"log": "start\n[hidden]\t[hidden]\u000a[hidden]"}',
        ),
        (
            r'"{\"Version\": \"2\"}" version:\n2',
            r'"{\"Version\": \"[hidden]\"}" version:\n[hidden]',
        ),
        ("?q=bot%20v2&name=a%20%28b%29", "?q=bot%20[hidden]&name=[hidden]"),
        ("/api/v2/orders by v2", "/api/v2/orders by [hidden]"),
        (
            "GET /v2/orders https://shop.example/v2/orders",
            "GET /v2/orders https://shop.example/v2/orders",
        ),
        ("/prompts/v2/system.txt", "/prompts/[hidden]/system.txt"),
        ('{"agent_version": "2"}', '{"agent_version": "[hidden]"}'),
        ("a (b) is a name", "[hidden] is a name"),
    ],
)
def test_versions_are_hidden_but_amounts_and_words_are_not(text, shown):
    assert Blindfold(["v2", "2", "new", "a (b)", None]).text(text) == shown
