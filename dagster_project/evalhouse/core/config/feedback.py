"""The `feedback` section: what to look for in users' messages, and what counts as bad."""

from typing import Annotated

from msgspec import Meta

from evalhouse.core.config.section import Section

_Name = Annotated[str, Meta(pattern=r"^[a-z][a-z0-9_]*$")]


class BadRating(Section):
    """The values of a rating that show dissatisfaction."""

    at_most: float | None = None
    at_least: float | None = None

    def __post_init__(self) -> None:
        if (self.at_most is None) == (self.at_least is None):
            raise ValueError("say which values are bad with either `at_most` or `at_least`")


class Extractor(Section):
    """A user's function that finds feedback. Each of its `signals` counts as 0 where not found."""

    function: str
    signals: Annotated[tuple[_Name, ...], Meta(min_length=1)]


class Feedback(Section):
    patterns: dict[_Name, tuple[str, ...]] = {}
    extractor: Extractor | None = None
    negative: tuple[str, ...] = ()
    bad_ratings: dict[str, BadRating] = {}
    abandoned_after_minutes: Annotated[int, Meta(ge=1, le=1_000_000)] = 30

    def __post_init__(self) -> None:
        if "negative" in (*self.patterns, *(self.extractor.signals if self.extractor else ())):
            raise ValueError(
                "`negative` sums up the other signals. Give yours another name, such as "
                "`complaint`, and list a new name under `feedback.negative`"
            )
        for signal, patterns in self.patterns.items():
            for pattern in patterns:
                _check_pattern(signal, pattern)


def _check_pattern(signal: str, pattern: str) -> None:
    import duckdb  # its RE2 runs the patterns, and accepts less than Python's `re`

    try:
        with duckdb.connect() as db:
            matches = db.execute("select regexp_matches('', ?)", [pattern]).fetchall()
    except duckdb.Error as error:
        raise ValueError(
            f"the {signal} pattern '{pattern}' is not valid RE2, which has no look-around or "
            f"back-references: {str(error).removeprefix('Invalid Input Error: ')}"
        ) from None
    if matches == [(True,)]:
        raise ValueError(f"the {signal} pattern '{pattern}' needs no text to match. Narrow it")
