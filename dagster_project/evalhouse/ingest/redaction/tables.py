"""Finds values by their column's or row's name, in Markdown, CSV, HTML, SQL and plain tables."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from evalhouse.ingest.redaction import sentences
from evalhouse.ingest.redaction.named_values import named_value
from evalhouse.ingest.redaction.names import ENDINGS, meaning_of, spelled
from evalhouse.ingest.redaction.rules import Finding, Rule

_Cell = tuple[int, str]
"""Where a cell's text starts, and the text."""

_LINE = re.compile(r"[^\r\n]+|(?<=\n)(?=\r?\n)")
_RULE = re.compile(r"\r?\n?(?=.{0,8}[=\u2500-])[ |:+=\u2500-\u257f-]++(?![^\r\n])")
_CELLS = {
    sign: re.compile(rf'(?:^|(?<=[{sign}])) *+("[^"]*+"|[^{sign}]*+)') for sign in "|\u2502\t;,"
} | {"  ": re.compile(r"(\S++(?: \S++)*+)")}
_HEADING = re.compile(r"(?!(?i:your|my|the|and|or|a|i) |\d+\.? )(?:[\w#./()'-]{1,40}(?: |\Z)){0,5}")
_HTML_TABLE = re.compile(r"<tr\b(?:[^<]++|<(?!/table))*+", re.IGNORECASE)
_HTML_ROW = re.compile(r"<tr\b(?:[^<]++|<(?!tr\b))*+", re.IGNORECASE)
_HTML_CELL = re.compile(r"<t[dh]\b[^<>]*+>(?:\s*+<\w[^<>]*+>){0,3}([^<]*+)", re.IGNORECASE)
_HTML_HEADER = re.compile(r"</th>\s*+</tr>", re.IGNORECASE)
_INSERT = r"""(?i:insert into) [\w."`\\]+ ?\("""
_SQL_COLUMNS = re.compile(rf"{_INSERT}([^()]*+)\)\s*+(?i:values)")
_SQL_VALUE = r"(?:'[^']*+'|\([^()]*+\)|[^,()'])++"
_SQL_ROW = re.compile(rf"[\s,]*+\(((?:{_SQL_VALUE}|,)*+)\)")
_SQL_CELL = re.compile(rf"\s*+({_SQL_VALUE})")
_MARKUP = " \t\"'`*"


def _find_in_tables(text: str) -> Iterator[Finding]:
    lines = [line for line in _LINE.finditer(text) if not _RULE.match(line[0])]
    for sign in _CELLS:
        if sign in text:
            yield from _separated_values(lines, sign)
    yield from _html_values(text)
    yield from _inserted_values(text)


def _separated_values(lines: Sequence[re.Match[str]], sign: str) -> Iterator[Finding]:
    for is_table, group in groupby(lines, lambda line: sign in line[0].strip()):
        table = list(group)
        # Without a bar, a private name in the first row is always a header.
        is_drawn = sign in "|\u2502"
        if is_table and (is_drawn or len(table) > 1):
            rows = [
                [_cell(each, line.start()) for each in _CELLS[sign].finditer(line[0])]
                for line in table
            ]
            has_header = not is_drawn or bool(_RULE.match(table[0].string, table[0].end()))
            yield from _table_values(_without_borders(rows), is_drawn, has_header=has_header)


def _html_values(text: str) -> Iterator[Finding]:
    for table in _HTML_TABLE.finditer(text):
        rows = [
            [_cell(each) for each in _HTML_CELL.finditer(text, *row.span())]
            for row in _HTML_ROW.finditer(text, *table.span())
        ]
        has_header = _HTML_HEADER.search(text, *table.span()) is not None
        yield from _table_values(rows, True, has_header=has_header)


def _inserted_values(text: str) -> Iterator[Finding]:
    position = 0
    while columns := _SQL_COLUMNS.search(text, position):
        meanings = [meaning_of(name.strip().strip(_MARKUP)) for name in columns[1].split(",")]
        position = columns.end()
        while row := _SQL_ROW.match(text, position):
            cells = map(_cell, _SQL_CELL.finditer(text, *row.span(1)))
            for meaning, (start, value) in zip(meanings, cells, strict=False):
                is_literal = text[start - 1] in "'\"" or value.isdigit()
                if meaning and is_literal and (finding := named_value(meaning, value, start)):
                    yield finding
            position = row.end()


def _cell(found: re.Match[str], offset: int = 0) -> _Cell:
    text = found[1].lstrip(_MARKUP)
    return offset + found.end(1) - len(text), text.rstrip(_MARKUP)


def _without_borders(rows: list[list[_Cell]]) -> list[list[_Cell]]:
    """The rows without the empty cells that a bar at each end of the line makes."""
    for edge, rest in ((0, slice(1, None)), (-1, slice(-1))):
        if all(row and not row[edge][1] for row in rows):
            rows = [row[rest] for row in rows]
    return rows


def _table_values(
    rows: Sequence[list[_Cell]], is_drawn: bool, *, has_header: bool
) -> Iterator[Finding]:
    """The private cells. Only a drawn table is taken to name its rows, as in `| PIN | 4821 |`."""
    meanings: list[str | None] = []
    for place, row in enumerate(rows):
        # A data frame prints its index before the first column.
        cells = row[1:] if len(row) == len(meanings) + 1 and row[0][1].isdigit() else row
        if len(cells) == len(meanings):
            for meaning, cell in zip(meanings, cells, strict=True):
                yield from _cell_value(meaning, cell)
            continue
        names = [meaning_of(text) if _HEADING.fullmatch(text) else "" for _, text in row]
        if is_drawn and len(row) == 2 and names[0] and (place or not has_header):
            yield from _cell_value(names[0], row[1])
        elif (place == 0 or not is_drawn) and any(names) and "" not in names and row[-1][1]:
            meanings = names
        elif not is_drawn:
            meanings = []


def _cell_value(meaning: str | None, cell: _Cell) -> Iterator[Finding]:
    start, text = cell
    word, space, rest = text.partition(" ")
    is_sentence = meaning == "secret" and sentences.carries_on(
        "", word, space + rest, follows_colon=True
    )
    if is_sentence and not sentences.is_passphrase(text):
        return
    if meaning and (finding := named_value(meaning, text, start)):
        yield finding


_NEWLINE = r"(?:[\r\n]|\\[rn])"
_BAR = r"(?:[|\t\x{2502}]|\\t|\\u2502)"
_NAME = rf"""{spelled(*ENDINGS.values())}(?: ?#)?[.*`"'\\]*"""
_HEADINGS = r"""[\w #/()"\\.-]*"""
TABLES = Rule(
    rf"{_NAME}(?::?\** *(?:{_BAR}|</)|(?:[,;]|  )(?:{_HEADINGS}[,;])*{_HEADINGS}[\w\")]{_NEWLINE})"
    rf"|(?:[,;]|{_BAR}|\w  ){_HEADINGS}{_NAME} *{_NEWLINE}|{_INSERT}",
    _find_in_tables,
)
