"""Reads a judge's reply. Only the reply's own structure counts, never text that it quotes."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

NOT_ENOUGH_EVIDENCE = "not enough evidence"
HTTP_ERROR = "The endpoint answered"
"""How a reply's error starts if the server sent a status in place of a completion."""
_LONGEST_REASON = 4000
# Only at the very start: further on, such a tag may be the judge quoting the run.
_LEADING_REASONING = re.compile(r"\A\s*<(think|thinking)>.*?(</\1>|\Z)", re.DOTALL)


class NoVerdictError(Exception):
    """The reply holds no verdict. The message says why, and is stored."""


@dataclass(frozen=True)
class Verdict:
    """A judge's answer on one criterion.

    A `score` of None is a stated "not enough evidence". `step` is the evidence, counted from 1.
    """

    criterion: str
    score: float | None
    confidence: float | None = None
    reason: str | None = None
    step: int | None = None


@dataclass(frozen=True)
class Reply:
    """What came back from one call. `error` is None only if every criterion has a verdict."""

    verdicts: list[Verdict] = field(default_factory=list)
    error: str | None = None
    is_outage: bool = False
    """The endpoint failed, which says nothing about the call."""
    is_fatal: bool = False
    """No other call would fare better tonight."""
    is_billable: bool = True
    input_tokens: int | None = None
    output_tokens: int | None = None


def reply_object(content: str) -> dict[str, Any]:
    """The whole reply as one JSON object, which may follow reasoning or sit in a code fence."""
    text = _LEADING_REASONING.sub("", content).strip()
    if text.startswith("```") and text.endswith("```"):
        text = text[3:-3].removeprefix("json")
    try:
        value = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise NoVerdictError("The reply is not one JSON object.")
    return value


def required(answer: object, name: str) -> Any:
    if not isinstance(answer, dict) or name not in answer:
        raise NoVerdictError(f"The reply lacks `{name}`.")
    return answer[name]


def number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if abs(value) < 1e300 else None  # NaN is not below it either


def is_abstention(value: object) -> bool:
    is_stated = isinstance(value, str) and value.lower().replace("_", " ") == NOT_ENOUGH_EVIDENCE
    return value is None or is_stated


def explained(criterion: str, score: float | None, answer: dict[str, Any]) -> Verdict:
    """The score with whatever is usable of the fields that explain it."""
    confidence, reason = number(answer.get("confidence")), answer.get("reason")
    step = re.fullmatch(r"[1-9][0-9]{0,8}", str(answer.get("evidence_step")))
    return Verdict(
        criterion,
        score,
        confidence if confidence is not None and 0 <= confidence <= 1 else None,
        reason[:_LONGEST_REASON].encode(errors="replace").decode() if type(reason) is str else None,
        int(step[0]) if step else None,
    )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Make an object of the fields, and refuse one that is given twice.

    That is how a forged verdict looks when the judge quotes it unescaped.
    """
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise NoVerdictError("The reply gives one field twice.")
    return fields
