"""A team's own table, as people save it."""

import io
from datetime import UTC, date, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Rejection
from evalhouse.readers.tables import read_table
from evalhouse.readers.tables.own import read_cells, typed

ROWS = [
    {"run_id": "007", "amount": 1200.5, "paid_on": date(2026, 1, 13), "is_full": True},
    {"run_id": "12", "amount": 3, "paid_on": date(2026, 2, 1), "is_full": None},
]


def rows_of(content):
    cells = read_cells(content)
    assert not cells.rejections
    return pa.table({n: typed(n, each)[0] for n, each in cells.columns.items()}).to_pylist()


def workbook():
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Read the next sheet."])
    sheet = book.create_sheet()
    for row in [["Refunds"], [], list(ROWS[0]), *(list(each.values()) for each in ROWS)]:
        sheet.append(row)
    book.save(stream)
    return stream.getvalue()


def parquet():
    pq.write_table(pa.Table.from_pylist(ROWS), stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        b"run_id,amount,paid_on,is_full\n007,1200.5,2026-01-13,true\n12,3,2026-02-01,\n",
        b'\xef\xbb\xbfRun ID,Amount,Paid On,isFull\r\n007,"$1,200.50",1/13/2026,Yes\r\n\r\n'
        b"12,$3.00,2/1/2026,n/a\r\n,,,\r\n",
        b"Refunds, 2026\n\nRUN_ID;AMOUNT;PAID_ON;IS_FULL\n007;1.200,50;13.01.2026;TRUE\n"
        b"12;3,00;01.02.2026;\n",
        b'{"run_id": "007", "amount": 1200.5, "paid_on": "13 Jan 2026", "is_full": true}\n'
        b'{"run_id": 12, "paid_on": "2026-02-01", "amount": 3}\n',
        b"run_id,amount,paid_on,is_full\n007,1200.5,46035,yes\n12,3,46054,\nTotal,1203.5,,\n",
        workbook(),
        parquet(),
    ],
    ids=["plain", "american", "german", "json", "day counts and a total", "xlsx", "parquet"],
)
def test_every_spelling_gives_the_same_rows(content):
    assert rows_of(content) == ROWS


def test_a_decimal_comma_is_not_taken_for_the_separator():
    assert rows_of(b"name;amount\na;1,5\nb;2,5\n")[0] == {"name": "a", "amount": 1.5}


@pytest.mark.parametrize(("other", "values"), [("15", ["1.200", "15"]), ("1.5", [1.2, 1.5])])
def test_beside_semicolons_a_point_may_mark_thousands(other, values):
    content = f"run_id;amount\na;1.200\nb;{other}\n".encode()
    cells = read_cells(content + b"Summe;0\n")
    assert typed("amount", cells.columns["amount"], cells.decimal_mark)[0].to_pylist() == values
    refused = [each for each in read_table("outcomes", content) if isinstance(each, Rejection)]
    assert [each.line for each in refused] == ([2] if other == "15" else [])


def test_a_row_with_too_many_cells_is_not_taken_for_the_header():
    cells = read_cells(b"name,amount\na,1\nb,1,200\nc,3\n")
    assert cells.columns == {"name": ["a", "c"], "amount": ["1", "3"]}
    assert [each.line for each in cells.rejections] == [3]


@pytest.mark.parametrize(
    ("cells", "values", "remark"),
    [
        (["01234", "12345"], ["01234", "12345"], None),
        (["pass", "fail"], ["pass", "fail"], None),
        (["2026-01-13T09:00:00+01:00"], [datetime(2026, 1, 13, 8, tzinfo=UTC)], None),
        (["01/02/2026"], ["01/02/2026"], "either number may be the month"),
        (["1,200"], ["1,200"], "may mark decimals or thousands"),
        (["1.200 €"], ["1.200 €"], "may mark decimals or thousands"),
        (["$1", "€1"], ["$1", "€1"], "several currencies"),
        (["1", "2", "soon"], ["1", "2", "soon"], "'soon' is not a number"),
    ],
)
def test_a_column_gets_a_type_only_if_every_cell_plainly_has_it(cells, values, remark):
    column, why = typed("x", cells)
    assert column.to_pylist() == values
    assert remark in why if remark else why is None


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False) | st.integers(-999, 10**12)))
def test_numbers_keep_their_values(numbers):
    assert typed("x", list(map(repr, numbers)))[0].to_pylist() == numbers


@pytest.mark.parametrize(("content", "why"), [(b"", "no columns"), (b"a,A\n1,2\n", "named a")])
def test_a_file_that_is_no_table_is_refused_with_the_cause(content, why):
    with pytest.raises(BadRecordError, match=why):
        read_cells(content)
