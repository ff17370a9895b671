from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhouse.core.errors import BadRecordError
from evalhouse.readers.tables.cells import Habits, parse_number, parse_rating, parse_score
from evalhouse.readers.tables.times import parse_time


@pytest.mark.parametrize(
    ("cell", "score"),
    [
        (" PASS ", 1),
        ("no", 0),
        (True, 1),
        (0.25, 0.25),
        ("0,125", 0.125),
        ("1.125", 1.125),
        ("7 %", 0.07),
        ("$1,234.50", 1234.5),
        ("1.234,5", 1234.5),
        ("1\u202f234", 1234),
        ("(20.25)", -20.25),
        ("\u22121e-2", -0.01),
        ("Not_enough evidence", None),
    ],
)
def test_scores_as_people_write_them(cell, score):
    assert parse_score(cell) == score


@pytest.mark.parametrize(
    "cell", ["", None, "n/a", "NaN", "inf", "1e999", "1_0", "4/5", "1,2,3", float("inf"), [1]]
)
def test_what_is_no_score_is_refused(cell):
    with pytest.raises(BadRecordError):
        parse_score(cell)


def test_three_digits_after_a_mark_are_decimals_only_where_the_column_agrees():
    commas = Habits(lambda: ["0,5", "1,234"])
    assert parse_number("1,234", commas) == 1.234
    for cell, habits in [("1,234", Habits()), ("1.234", commas)]:
        with pytest.raises(BadRecordError, match="decimals or thousands"):
            parse_number(cell, habits)


def test_thumbs_are_ratings():
    assert [parse_rating(cell) for cell in ("Up", "thumbs_down", "4", "")] == [1, 0, 4, None]


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_number_survives_its_spelling(number):
    assert parse_number(repr(number)) == number
    assert parse_number(repr(number).replace(".", ","), Habits(lambda: ["0,5"])) == number


@pytest.mark.parametrize(
    "cell",
    [
        "2026-12-14T15:00:00Z",
        "2026-12-14 17:00+02:00",
        "2026/12/14 15:00",
        "14.12.2026, 15:00",
        "12/14/26 3:00 PM",
        "Mon, 14 Dec 2026 15:00:00 GMT",
        "December 14, 2026 7:00 am PST",
        "Mon Dec 14 2026 16:00:00 GMT+0100 (Central European Standard Time)",
        1797260400,
        "1797260400000",
        46370.625,
    ],
)
def test_times_as_people_write_them(cell):
    instant = parse_time(cell)
    assert (instant, instant.tzinfo) == (datetime(2026, 12, 14, 15, tzinfo=UTC), UTC)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("01/02/2026", "either number may be the month"),
        ("2026-12-14 15:00 IST", "does not name one time zone"),
        ("December 2026", "not a time"),
        ("14 Dec", "not a time"),
        ("15:00", "not a time"),
        ("31/02/2026", "not a time"),
        (7, "not a time"),
    ],
)
def test_an_unclear_time_is_refused_with_its_cause(cell, cause):
    with pytest.raises(BadRecordError, match=cause):
        parse_time(cell)
