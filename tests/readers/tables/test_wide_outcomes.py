"""Outcomes with a column each, as exports write them."""

import pytest

from evalhouse.readers.tables import read_table


def outcomes(text):
    return [(each.name, each.value) for each in read_table("outcomes", text.encode())]


@pytest.mark.parametrize("missing", ["", "NA", "n/a", "NaN", "NULL", "-"])
def test_an_outcome_that_few_conversations_have_is_kept(missing):
    assert outcomes(f"conversation_id,csat\na,{missing}\nb,{missing}\nc,4\n") == [("csat", 4)]


@pytest.mark.parametrize("text", ["14.12.2026", "1.2.3", "2026-12-14"])
def test_a_date_or_a_version_is_no_outcome(text):
    assert outcomes(f"conversation_id,closed,csat\na,{text},4\n") == [("csat", 4)]


def test_an_export_without_rows_is_no_error():
    assert outcomes("conversation_id,resolved,csat\n") == []
