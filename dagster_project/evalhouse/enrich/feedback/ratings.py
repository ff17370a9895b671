"""Says which signals, and which values of a rating, are negative."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import pyarrow as pa

from evalhouse.core.config.feedback import Feedback
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import replace_table


class _Rule(NamedTuple):
    """For the signals whose name matches. Only a rating has bounds."""

    pattern: str
    kind: Literal["bad", "good", "neutral", "rating"]
    bad_from: float = -math.inf
    bad_to: float = math.inf


def _word(*words: str) -> str:
    return f"(^|[^a-z])(user)?({'|'.join(words)})($|[^a-z])"


_BAD_EVENTS = _word(
    *("thumbs?.?down", "down.?voted?", "disliked?", "unhelpful", "not.?helpful", "negative", "👎"),
    *("complaint", "correction", "escalat(ion|ed?)", "human.?request(ed)?", "request.?human"),
)
_GOOD_EVENTS = _word("thumbs?.?up", "up.?voted?", "liked?", "helpful", "positive", "👍")
_BUILT_IN = (
    _Rule(_word("(thumbs?.?)?up.?(or.)?down", "like.?(or.)?dislike"), "rating", bad_to=0),
    _Rule(_BAD_EVENTS, "bad"),
    _Rule(_GOOD_EVENTS, "good"),
    _Rule("^(thanks|reformulation|abandonment)$", "neutral"),
    _Rule(_word("nps"), "rating", bad_to=6),
    _Rule(_word("thumbs?", "vote"), "rating", bad_to=0),
    _Rule(_word("rating", "stars?", "csat", "satisfaction"), "rating", bad_to=2),
    _Rule(_word("feedback", "user.?score"), "rating", bad_to=0),
)


def write_rules(db: Connection, settings: Feedback, redact: Callable[[str], str]) -> None:
    """Hand the rules to dbt, where the first that matches a signal's name counts."""
    rules = enumerate(_rules(settings, redact))
    rows = [{"priority": number, **rule._asdict()} for number, rule in rules]
    replace_table(db, "scratch.main.feedback_rules", pa.Table.from_pylist(rows))


def _rules(settings: Feedback, redact: Callable[[str], str]) -> Iterator[_Rule]:
    def exactly(name: str) -> str:
        return f"(?i)^{re.escape(redact(name))}$"

    for name, bad in settings.bad_ratings.items():
        least = -math.inf if bad.at_least is None else bad.at_least
        most = math.inf if bad.at_most is None else bad.at_most
        yield _Rule(exactly(name), "rating", least, most)
    yield from (_Rule(exactly(name), "bad") for name in settings.negative)
    yield from _BUILT_IN
