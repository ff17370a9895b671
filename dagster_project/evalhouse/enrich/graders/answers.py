"""The graders of an answer that SQL cannot decide, for want of Unicode folding or a library."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import msgspec

from evalhouse.core.values import canonical_arguments
from evalhouse.enrich.graders.findings import PASS, Finding, shortened
from evalhouse.enrich.graders.hidden.shapes import similarity_range
from evalhouse.enrich.graders.hidden.values import (
    aligned,
    as_words,
    has_hidden,
    hides,
    kind_holding,
)
from evalhouse.enrich.graders.ideal import Stance, normalised, stance_reader
from evalhouse.ingest.redaction.redactor import PSEUDONYM, Redactor
from evalhouse.readers.contracts import Terms

AnswerGrader = Callable[[str], Finding]

_FENCED = re.compile(r"```(?:json)?(.*?)```", re.DOTALL | re.IGNORECASE)
_STRING_OR_PSEUDONYM = re.compile(rf'"(?:[^"\\]|\\.)*+"?|{PSEUDONYM.pattern}')
_UNCLEAR = (
    "The words alone do not tell whether it gives the ideal. "
    "Ask for a bare answer and grade it with `exact`, or use a judge."
)


def answer_graders(terms: Terms, redactor: Redactor) -> dict[str, AnswerGrader]:
    makers: dict[str, Callable[[Any, Redactor], AnswerGrader]] = {
        "ideal": ideal_grader,
        "similarity": _similarity_grader,
        "json_schema": _json_grader,
    }
    return {name: make(terms[name], redactor) for name, make in makers.items() if name in terms}


def ideal_grader(ideal: str, redactor: Redactor) -> AnswerGrader:
    """Make the grader that looks for the ideal in an answer.

    An object or an array must equal the answer as JSON. Any other ideal must be among its words,
    and the answer must not say the opposite.
    """
    if not normalised(ideal):
        return lambda _: Finding("abstain", "The ideal holds only spaces or emphasis marks.")
    reader_of = lru_cache(maxsize=16)(_ideal_reader)

    def grade(answer: str) -> Finding:
        text, wanted = answer, ideal
        if has_hidden(answer, ideal):
            text = _unfenced(answer) if _canonical_container(ideal) else answer
            text, wanted = aligned(text, ideal, redactor, is_loose=not _canonical_container(ideal))
        stance = reader_of(as_words(wanted))(as_words(text))
        if stance == "absent" and (kind := kind_holding(wanted, text)):
            return Finding("abstain", hides(f"a value of the kind {kind}, which may hold it"))
        if stance == "affirmed":
            return PASS
        found = f"Found '{shortened(answer)}'"
        if stance == "unclear":
            return Finding("abstain", f"{found}. {_UNCLEAR}")
        return Finding("fail", f"{found}{', which says otherwise' if stance == 'denied' else ''}.")

    return grade


def _ideal_reader(ideal: str) -> Callable[[str], Stance]:
    if wanted := _canonical_container(ideal):
        return lambda text: (
            "affirmed" if _canonical_container(_unfenced(text)) == wanted else "absent"
        )
    return stance_reader(ideal)


def _similarity_grader(settings: Terms, redactor: Redactor) -> AnswerGrader:
    def grade(answer: str) -> Finding:
        texts = aligned(answer, settings["to"], redactor, is_loose=True)
        score, greatest = similarity_range(*map(normalised, texts))
        if score < settings["min"] <= greatest:
            return Finding("abstain", hides("values on which the similarity depends"))
        found = f"Found a similarity of {'at least ' * (score < greatest)}{score:.3f}."
        return Finding("pass" if score >= settings["min"] else "fail", found, score)

    return grade


def _json_grader(schema: Terms, redactor: Redactor) -> AnswerGrader:
    from evalhouse.enrich.graders.schemas import schema_grader

    grade = schema_grader(schema, redactor)
    return lambda answer: grade(_unfenced(answer))


def _unfenced(answer: str) -> str:
    """Take the text out of the answer's Markdown code block, if it has exactly one."""
    blocks = [] if answer.lstrip().startswith(("{", "[")) else _FENCED.findall(answer)
    # A block is redacted as plain text, so a number's pseudonym stands there without quotes.
    return _STRING_OR_PSEUDONYM.sub(_quoted, blocks[0]) if len(blocks) == 1 else answer


def _quoted(found: re.Match[str]) -> str:
    return f'"{found[0]}"' if found[1] else found[0]


def _canonical_container(text: str) -> str | None:
    try:
        is_container = isinstance(msgspec.json.decode(text), dict | list)
    except (msgspec.DecodeError, RecursionError):
        return None
    return canonical_arguments(text) if is_container else None
