"""A score that a tool keeps with a trace, as the record that its source calls for."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Feedback, Judgment, Label, Outcome
from evalhouse.core.values import as_text, epoch_ns
from evalhouse.readers.tables.cells import parse_rating, parse_score

Source = Literal["person", "user", "judge", "code", "unstated"]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_USER_REACTION = re.compile(
    r"(?<![a-z])(user|feedback|thumbs?|rating|(up|down)?vote|csat|(dis)?liked?)(?![a-z])"
)
_REACTION_WORDS = r"(end|user|customer|feedback|thumbs?|(up|down)?vote|csat|(dis)?liked?)"
_ONLY_REACTION = re.compile(
    rf"{_REACTION_WORDS}( ({_REACTION_WORDS}|up|down|rating|score|satisf\w+|helpful\w*))*"
)
_SEPARATORS = re.compile(r"[\W_]+")
_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])")


def is_users_reaction(name: str) -> bool:
    """Whether a person's score is named like `user_feedback` or `thumbsUp`, and by nothing else."""
    return (
        _ONLY_REACTION.fullmatch(_SEPARATORS.sub(" ", _CAPITAL.sub(" ", name)).lower()) is not None
    )


def score_record(
    source: Source,
    *,
    run_id: str | None,
    name: str,
    value: Any,
    author: str,
    scored_at: str | int | None,
    comment: str | None,
    span_id: str | None,
) -> Label | Judgment | Outcome | Feedback:
    """The score as a record: a person's is a label, a judge's a judgment, code's an outcome.

    A score sent through an API does not say who gave it, so it is never a label. It is feedback
    if it has no number or is named like a user's reaction, and otherwise an outcome.
    """
    if not run_id:
        raise BadRecordError(
            f"the score '{name}' names no trace. Export scores with their trace ids; "
            "those of experiments are not read."
        )
    at = _instant(scored_at)
    comment, span_id = comment or None, span_id or None
    if source in ("unstated", "user"):
        try:
            number = parse_rating(value)
        except BadRecordError:
            number = None
        is_reaction = source == "user" or _USER_REACTION.search(_CAPITAL.sub(" ", name).lower())
        if number is not None and not is_reaction:
            return Outcome(run_id, name, number, at, step_id=span_id)
        words = as_text(value) if number is None else None
        text = "\n".join(filter(None, (words, comment))) or None
        return Feedback(run_id, name, number, text, at, span_id)
    try:
        score = parse_score(value)
    except BadRecordError as error:
        raise BadRecordError(f"the score '{name}' of {run_id} cannot be used: {error}") from None
    if source == "person":
        return Label(run_id, name, score, author, at, span_id, note=comment, step_id=span_id)
    if source == "judge":
        return Judgment(
            run_id, name, score, author, at, reason=comment, span_id=span_id, step_id=span_id
        )
    if score is None:
        raise BadRecordError(f"the score '{name}' of {run_id} has no value. Give it a number.")
    return Outcome(run_id, name, score, at, step_id=span_id)


def _instant(time: str | int | None) -> datetime | None:
    # The start of 1970 is a zero, which counts as a time that was never set.
    nanoseconds = time if isinstance(time, int) else epoch_ns(time) or 0
    return _EPOCH + timedelta(microseconds=nanoseconds // 1000) if nanoseconds > 0 else None
