"""`exact`, `regex` and `numeric` where a value is hidden. Their findings overrule those of SQL."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from evalhouse.enrich.graders.findings import Finding, shortened
from evalhouse.enrich.graders.hidden.shapes import matches
from evalhouse.enrich.graders.hidden.values import (
    NUMBER_KINDS,
    aligned,
    has_hidden,
    hides,
    is_same,
    kind_holding,
)
from evalhouse.ingest.redaction.patterns import ESCAPED_PSEUDONYM
from evalhouse.ingest.redaction.redactor import Redactor
from evalhouse.readers.contracts import Terms

_PASS = Finding("pass")
_SPACES = " \t\r\n"
# As in int_answer_findings.sql, and also a pseudonym of what has numbers in it.
_NUMBER = re.compile(
    rf"(\[(?:{'|'.join(NUMBER_KINDS)}|address|birth_date):[0-9a-f]{{16}}\])"
    r"|\[\w+:[0-9a-f]{16}\]"
    r"|(?:^|(?<=[^\w.]))(-?[$€£]?(?:\d+(?:,\d{3})*(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?)",
    re.ASCII,
)


def overruling_graders(terms: Terms, redactor: Redactor) -> dict[str, Callable[[str], Finding]]:
    graders: dict[str, Callable[[Any, Redactor, str], Finding]]
    graders = {"exact": _exact, "regex": _regex, "numeric": _numeric}
    return {n: partial(grade, terms[n], redactor) for n, grade in graders.items() if n in terms}


def expects_hidden(terms: Terms) -> bool:
    """Whether these graders need Python even for an answer that hides nothing."""
    texts = (terms.get("exact", ""), _literal(terms.get("regex", "")), terms.get("numeric", ""))
    return has_hidden(*map(str, texts))


def _exact(wanted: str, redactor: Redactor, answer: str) -> Finding:
    is_equal = is_same(answer.strip(_SPACES), wanted.strip(_SPACES), redactor)
    return _PASS if is_equal else _found(answer)


def _regex(pattern: str, redactor: Redactor, answer: str) -> Finding:
    # A value that the pattern spells out becomes plain text on both sides, in clear or as a word.
    named = [_literal(each) for each in re.findall(ESCAPED_PSEUDONYM, pattern)]
    words = _literal(re.sub(r"\\[A-Za-z]", " ", pattern))
    text, _ = aligned(answer, words, redactor, is_loose="(?i" in pattern)
    for pseudonym in named:
        text, value = aligned(text, pseudonym, redactor)
        if value == pseudonym:
            value = f"x{pseudonym[-17:-1]}x"
            text = text.replace(pseudonym, value)
        pattern = pattern.replace(re.escape(pseudonym), f"(?:{re.escape(value)})")
    if (is_match := matches(pattern, text)) is None:
        return Finding("abstain", hides("the shape of a value in the answer"))
    return _PASS if is_match else _found(answer)


def _numeric(settings: dict[str, Any], redactor: Redactor, answer: str) -> Finding:
    given = settings["value"]
    wanted = str(int(given) if isinstance(given, float) and given.is_integer() else given)
    actual, expected = map(_last_number, aligned(answer, wanted, redactor))
    slack = settings["tolerance"] + settings["relative"]
    if expected is None:
        return Finding("error", "The ideal holds no number.")
    if actual == expected:
        return _PASS
    if isinstance(actual, float) and isinstance(expected, float):
        most = max(settings["tolerance"], settings["relative"] * abs(expected))
        rounding = 1e-15 * (abs(expected) + settings["tolerance"]) if slack else 0
        if abs(actual - expected) <= most + rounding:
            return _PASS
    elif actual is not None and (slack or kind_holding(_spelt(expected), str(actual))):
        return Finding("abstain", hides("the answer's last number, or the expected one"))
    return Finding("fail", f"Found {_spelt(_last_number(answer))}.")


def _last_number(text: str) -> float | str | None:
    """The last number, or the pseudonym that hides it."""
    found = [each for each in _NUMBER.findall(text.replace("\u2212", "-")) if any(each)]
    if not found:
        return None
    pseudonym, number = found[-1]
    return pseudonym or float(re.sub("[,$€£]", "", number))


def _spelt(number: float | str | None) -> str:
    return f"{number:.16g}" if isinstance(number, float) else number or "no number"


def _literal(pattern: str) -> str:
    return re.sub(r"\\(.)", r"\1", pattern)


def _found(answer: str) -> Finding:
    return Finding("fail", f"Found '{shortened(answer)}'.")
