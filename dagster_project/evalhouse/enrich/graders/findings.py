"""What a grader in Python found in one run."""

from typing import Literal, NamedTuple

_LONGEST_QUOTE = 200


class Finding(NamedTuple):
    """A grader's verdict on one run. Without a score, a pass scores 1 and a failure 0."""

    verdict: Literal["pass", "fail", "abstain", "error"]
    found: str | None = None
    score: float | None = None
    span_id: str | None = None


PASS = Finding("pass")


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."
