"""A scorecard as text for a terminal, as Markdown for a pull request, and as JUnit XML."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from xml.etree import ElementTree

from evalhouse.analyse.gates.scorecard import Failure, Findings, Row, Scorecard
from evalhouse.analyse.gates.wording import (
    broken_text,
    gate_text,
    ledger_text,
    part_text,
    reason_text,
)
from evalhouse.analyse.pairing.selection import ALL
from evalhouse.core.text import markdown_table, markdown_text, one_line, printable, wrapped

_FAILURES_SHOWN = 3
_PARTS_SHOWN = 3
_INDENT = " " * 9
_NOT_IN_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


def headline(card: Findings) -> str:
    against = f"against {card.baseline}" if card.baseline is not None else "with no baseline"
    is_unchecked = card.verdict == "pass" and not card.checks_success
    unchecked = " (task success is not checked)" if is_unchecked else ""
    return f"{card.verdict.upper()}: {card.candidate} {against}{unchecked}"


def as_text(card: Scorecard, *, width: int) -> str:
    lines = [_plain(headline(card)), ""]
    for _, similar in groupby(card.rows, key=lambda row: (row.rule, row.verdict, row.part == ALL)):
        rows = list(similar)
        for row in rows[:_PARTS_SHOWN]:
            lines += _row_and_failure_lines(card, row, _FAILURES_SHOWN, width)
        if rest := rows[_PARTS_SHOWN:]:
            names = ", ".join(part_text(row.part) for row in rest)
            lines += wrapped(f"Likewise: {names}.", width, _INDENT)
    return "\n".join([*lines, "", *(line for n in _footnotes(card) for line in wrapped(n, width))])


def as_summary(card: Scorecard, *, width: int) -> str:
    """Only what holds the release, with one failing run for each row."""
    holding = [row for row in card.rows if row.verdict != "pass"]
    lines = [line for row in holding for line in _row_and_failure_lines(card, row, 1, width)]
    return "\n".join([_plain(headline(card)), *(lines or [f"  {card.decision.reason}"])])


def row_lines(row: Row, *, width: int) -> list[str]:
    better = f" ({row.rule.better} is better)" if row.rule.better else ""
    first, *rest = wrapped(gate_text(row) + better, width, _INDENT)
    return [
        f"  {row.verdict:<7}{first.lstrip()}",
        *rest,
        *wrapped(reason_text(row), width, _INDENT),
    ]


def as_markdown(card: Scorecard) -> str:
    lines = [f"## {markdown_text(headline(card))}", ""]
    lines += markdown_table(["verdict", "gate", "better", "reason"], map(_cells, card.rows))
    failures = dict.fromkeys(line for row in card.rows for line in _failure_lines(card, row))
    if failures:
        lines += ["", "Failing runs:", "", *(f"- {markdown_text(line)}" for line in failures)]
    for note in _footnotes(card):
        lines += ["", markdown_text(note)]
    return "\n".join([*lines, ""])


def as_junit(card: Scorecard) -> str:
    """A test case for each row. An unresolved review fails, since a skip would show as green."""
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(suites, "testsuite", name=_plain(headline(card)))
    for row in card.rows:
        case = ElementTree.SubElement(
            suite, "testcase", classname="evalhouse.gate", name=_plain(gate_text(row))
        )
        details = "\n".join(map(_plain, [reason_text(row), *_failure_lines(card, row)]))
        if row.verdict != "pass" and card.verdict != "pass":
            failure = {"type": row.verdict, "message": _plain(reason_text(row))}
            ElementTree.SubElement(case, "failure", failure).text = details
        else:
            ElementTree.SubElement(case, "system-out").text = details
    ElementTree.SubElement(suite, "system-out").text = "\n".join(map(_plain, _footnotes(card)))
    failed = len(suite.findall("testcase/failure"))
    for element in (suites, suite):
        element.attrib |= {"tests": str(len(card.rows)), "failures": str(failed), "errors": "0"}
    ElementTree.indent(suites)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(suites, "unicode")}\n'


def _cells(row: Row) -> list[str]:
    verdict = row.verdict if row.verdict == "pass" else f"**{row.verdict}**"
    return [verdict, *map(markdown_text, (gate_text(row), row.rule.better or "", reason_text(row)))]


def _row_and_failure_lines(card: Scorecard, row: Row, failures: int, width: int) -> list[str]:
    shown = _failure_lines(card, row)[:failures]
    details = [line for failure in shown for line in wrapped(failure, width, _INDENT)]
    return [*row_lines(row, width=width), *details]


def _failure_lines(card: Scorecard, row: Row) -> list[str]:
    return [_failure_text(each) for each in _varied(card.failures_of(row))[:_FAILURES_SHOWN]]


def _varied(failures: Sequence[Failure]) -> list[Failure]:
    """Order the failures so that each grader's first comes before any grader's second."""
    firsts = {failure.grader: failure for failure in reversed(failures)}
    return sorted(failures, key=lambda failure: failure is not firsts[failure.grader])


def _failure_text(failure: Failure) -> str:
    place = f"run {failure.run_id}"
    place += f", span {failure.evidence_span_id}" if failure.evidence_span_id else ""
    why = f"{failure.grader}: {failure.reason or 'failed'}" if failure.grader else None
    return f"{place}: {why}" if why else place


def _footnotes(card: Scorecard) -> Iterator[str]:
    yield from filter(None, [broken_text(card), ledger_text(card)])
    if card.confounders:
        yield f"Also differs between the two: {'; '.join(map(str, card.confounders))}."
    yield from card.set_apart
    yield from card.notes
    decision = card.decision.decision_id
    if resolution := card.resolution:
        yield f"{resolution.decided_by} resolved review {decision}: {resolution.reason}"
    elif card.verdict == "review":
        yield f"To settle it: evalhouse resolve {decision} pass|block --by NAME --reason TEXT"
    else:
        yield f"Decision {decision}."


def _plain(text: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", printable(one_line(text, len(text))))
