"""The graders of an answer that SQL cannot decide, for want of Unicode folding or a library."""

import re
import unicodedata
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
from rapidfuzz.distance import Indel

from evalhouse.core.values import canonical_arguments
from evalhouse.enrich.graders.findings import PASS, Finding, shortened
from evalhouse.ingest.redaction.redactor import PSEUDONYM, Redactor
from evalhouse.readers.contracts import Terms

AnswerGrader = Callable[[str], Finding]

# Scripts that put no spaces between words, and Hangul, whose particles join their word.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003ffff]"
)
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2212", "''\"\"---")
_FENCED = re.compile(r"```(?:json)?(.*?)```", re.DOTALL | re.IGNORECASE)
_NUMBER_BEFORE = re.compile(r"(?:\d[.,]|(?<!\w)[-.])\Z")
_NUMBER_AFTER = re.compile(r"(?!\.0+(?!\d))[.,]\d")
_NEGATION = re.compile(r"(?<=n)'t\b")


def answer_graders(terms: Terms, redactor: Redactor) -> dict[str, AnswerGrader]:
    makers: dict[str, Callable[[Any], AnswerGrader]] = {
        "ideal": partial(ideal_grader, redactor=redactor),
        "similarity": _similarity_grader,
        "json_schema": _json_grader,
    }
    return {name: make(terms[name]) for name, make in makers.items() if name in terms}


def ideal_grader(ideal: str, redactor: Redactor) -> AnswerGrader:
    """Make the grader that looks for the ideal in an answer.

    An object or an array must equal the answer as JSON. Any other ideal must be among its words.
    """
    wanted_json, wanted = _canonical_container(ideal), normalised(ideal)
    wanted = wanted.rstrip(".!\u3002") or wanted

    def grade(answer: str) -> Finding:
        if not wanted:
            return Finding("abstain", "The ideal holds only spaces or emphasis marks.")
        if wanted_json:
            is_met = _canonical_container(_unfenced(answer)) == wanted_json
        else:
            is_met = holds(normalised(answer), wanted) or _holds_redacted(answer, ideal, redactor)
        return PASS if is_met else Finding("fail", f"Found '{shortened(answer)}'.")

    return grade


def _holds_redacted(answer: str, ideal: str, redactor: Redactor) -> bool:
    """Whether the answer holds the ideal as a pseudonym.

    A bare number or word is redacted in an answer that labels it, but not in the ideal.
    """
    if not any(found[1] != "email" for found in PSEUDONYM.finditer(answer)):
        return False
    labelled = redactor.value(dict.fromkeys(("phone", "password"), ideal.strip('"')))
    return any(PSEUDONYM.fullmatch(each) and each in answer for each in labelled.values())


def normalised(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return " ".join(text.casefold().replace("**", "").split())


def holds(text: str, part: str) -> bool:
    """Whether `part` stands in `text` without cutting through a word or a number."""
    start = text.find(part)
    while start >= 0:
        end = start + len(part)
        cuts_a_number = (
            part[0].isdigit() and _NUMBER_BEFORE.search(text, max(start - 2, 0), start)
        ) or (part[-1].isdigit() and _NUMBER_AFTER.match(text, end))
        cuts_a_word = _is_inside_word(text, start) or _is_inside_word(text, end)
        if not (cuts_a_number or cuts_a_word or _NEGATION.match(text, end)):
            return True
        start = text.find(part, start + 1)
    return False


def _is_inside_word(text: str, place: int) -> bool:
    return 0 < place < len(text) and _is_in_word(text[place - 1]) and _is_in_word(text[place])


def _is_in_word(character: str) -> bool:
    is_word = character.isalnum() or unicodedata.category(character) in ("Mn", "Mc")
    return is_word and not _UNSPACED.match(character)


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
