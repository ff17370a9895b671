"""The `privacy` and `retention` sections."""

import hashlib
from datetime import timedelta
from typing import Any

from evalhouse.core.config.ages import FOREVER, parse_age
from evalhouse.core.config.section import Section

FIELDS = (
    *("messages", "tool_arguments", "tool_results"),
    *("attributes", "errors", "notes", "identifiers"),
)
"""The kinds of text that can expire."""

EXPIRED = "[expired]"
"""Stands where text was. Null would say that there was none."""

KINDS = (
    *("secret", "email", "phone", "card", "iban"),
    *("account", "national_id", "cvv", "pin", "name", "address", "birth_date"),
)
"""The kinds of value that redaction replaces unless `privacy.keep` names them.

`api_key` and `private_key` are always replaced: the `secrets` grader would pass what it cannot see.
"""


class Privacy(Section):
    """The built-in kinds to keep, and what else to remove: patterns by kind, and whole fields."""

    keep: tuple[str, ...] = ()
    patterns: dict[str, str] = {}
    drop: tuple[str, ...] = ()
    personal_cohorts: tuple[str, ...] = ()
    """The cohorts whose values expire with `retention.identifiers`."""

    def __post_init__(self) -> None:
        if unknown := [kind for kind in self.keep if kind not in KINDS]:
            raise ValueError(
                f"`keep` names '{unknown[0]}'. The kinds that can be kept are {', '.join(KINDS)}"
            )
        for kind, pattern in self.patterns.items():
            compile_pattern(kind, pattern)


class Retention(Section):
    """How long each kind of text stays, and how long a loaded file stays in the inbox."""

    messages: str = FOREVER
    tool_arguments: str = FOREVER
    tool_results: str = FOREVER
    attributes: str = FOREVER
    errors: str = FOREVER
    notes: str = FOREVER
    identifiers: str = FOREVER
    inbox: str = FOREVER

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            self.age(name)

    @property
    def ages(self) -> dict[str, timedelta]:
        """How long each field stays, for those that expire."""
        return {field: age for field in FIELDS if (age := self.age(field)) is not None}

    def age(self, name: str) -> timedelta | None:
        return parse_age(name, getattr(self, name))


def expired_name(key: bytes, name: str) -> str:
    """What stands for an identifier once it has expired. Equal names stay equal."""
    return f"[expired:{hashlib.sha256(f'{key.hex()}{name}'.encode()).hexdigest()[:16]}]"


def compile_pattern(kind: str, pattern: str) -> Any:
    """Compile a user's pattern with RE2, which does not backtrack, so no trace can stall it."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        raise ValueError(
            f"the pattern '{kind}' is not valid: {error.args[0].decode(errors='replace')}. The "
            "syntax is RE2's, without lookaround: mark the part to replace as (?P<value>...)"
        ) from None
