"""The graders of an answer that SQL cannot decide, for want of Unicode folding or a library."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
from rapidfuzz.distance import Indel

from evalhouse.core.values import canonical_arguments
from evalhouse.enrich.graders.findings import PASS, Finding, shortened
from evalhouse.enrich.graders.ideal import normalised, stance_reader
from evalhouse.ingest.redaction.redactor import PSEUDONYM, Redactor
from evalhouse.readers.contracts import Terms

AnswerGrader = Callable[[str], Finding]

_FENCED = re.compile(r"```(?:json)?(.*?)```", re.DOTALL | re.IGNORECASE)
_UNCLEAR = (
    "The words alone do not tell whether it gives the ideal. "
    "Ask for a bare answer and grade it with `exact`, or use a judge."
)


def answer_graders(terms: Terms, redactor: Redactor) -> dict[str, AnswerGrader]:
    makers: dict[str, Callable[[Any], AnswerGrader]] = {
        "ideal": partial(ideal_grader, redactor=redactor),
        "similarity": _similarity_grader,
        "json_schema": _json_grader,
    }
    return {name: make(terms[name]) for name, make in makers.items() if name in terms}


def ideal_grader(ideal: str, redactor: Redactor) -> AnswerGrader:
    """Make the grader that looks for the ideal in an answer.

    An object or an array must equal the answer as JSON. Any other ideal must be among its words,
    and the answer must not say the opposite.
    """
    if not normalised(ideal):
        return lambda _: Finding("abstain", "The ideal holds only spaces or emphasis marks.")
    wanted_json, stance_of = _canonical_container(ideal), stance_reader(ideal)

    def grade(answer: str) -> Finding:
        if wanted_json:
            is_equal = _canonical_container(_unfenced(answer)) == wanted_json
            stance = "affirmed" if is_equal else "absent"
        else:
            stance = stance_of(answer)
            if stance == "absent" and _holds_redacted(answer, ideal, redactor):
                return PASS
        if stance == "affirmed":
            return PASS
        found = f"Found '{shortened(answer)}'"
        if stance == "unclear":
            return Finding("abstain", f"{found}. {_UNCLEAR}")
        return Finding("fail", f"{found}{', which says otherwise' if stance == 'denied' else ''}.")

    return grade


def _holds_redacted(answer: str, ideal: str, redactor: Redactor) -> bool:
    """Whether the answer holds the ideal as a pseudonym.

    A bare number or word is redacted in an answer that labels it, but not in the ideal.
    """
    if not any(found[1] != "email" for found in PSEUDONYM.finditer(answer)):
        return False
    labelled = redactor.value(dict.fromkeys(("phone", "password"), ideal.strip('"')))
    return any(PSEUDONYM.fullmatch(each) and each in answer for each in labelled.values())


def _similarity_grader(settings: Terms) -> AnswerGrader:
    wanted = normalised(settings["to"])

    def grade(answer: str) -> Finding:
        score = round(Indel.normalized_similarity(normalised(answer), wanted), 9)
        found = f"Found a similarity of {score:.3f}."
        return Finding("pass" if score >= settings["min"] else "fail", found, score)

    return grade


def _json_grader(schema: Terms) -> AnswerGrader:
    from evalhouse.enrich.graders.schemas import schema_grader

    grade = schema_grader(schema)
    return lambda answer: grade(_unfenced(answer))


def _unfenced(answer: str) -> str:
    """Take the text out of the answer's Markdown code block, if it has exactly one."""
    blocks = [] if answer.lstrip().startswith(("{", "[")) else _FENCED.findall(answer)
    return blocks[0] if len(blocks) == 1 else answer


def _canonical_container(text: str) -> str | None:
    try:
        is_container = isinstance(msgspec.json.decode(text), dict | list)
    except (msgspec.DecodeError, RecursionError):
        return None
    return canonical_arguments(text) if is_container else None
