import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from evalhouse.core.text import markdown_text, number_text, printable, spreadsheet_text, wrapped


@given(st.text(st.characters(max_codepoint=0xFF)))
def test_printable_text_has_no_control_character_but_tab_and_newline(text):
    assert {each for each in printable(text) if unicodedata.category(each) == "Cc"} <= {"\t", "\n"}


@given(st.text("ab_*`[]()<>|\\&;#!~ ", min_size=1).filter(str.strip))
def test_markdown_shows_a_cell_as_it_was_written(text):
    table = f"| h |\n| --- |\n| {markdown_text(text)} |"
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(table)
    [_, cell] = [token for token in tokens if token.type == "inline"]
    assert [(each.type, each.content) for each in cell.children] == [
        ("text", " ".join(text.split()))
    ]


@pytest.mark.parametrize(
    ("text", "cell"), [("=A1", "'=A1"), (" @x", "' @x"), ("-1+2", "'-1+2"), ("-1.5", "-1.5")]
)
def test_a_formula_stays_text(text, cell):
    assert spreadsheet_text(text) == cell


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.12345, "0.123"), (8813.4, "8813"), (100.0, "100"), (2.7e-5, "0.000027"), (-1e-17, "0")],
)
def test_numbers_show_three_digits(value, text):
    assert number_text(value) == text


def test_no_wrapped_line_starts_a_ci_command():
    lines = wrapped("a long first line\n::error::x", 18)
    assert len(lines) == 2
    assert not any(line.startswith("::") for line in lines)
