"""The `privacy` and `retention` sections."""

import hashlib
import re
from datetime import timedelta
from typing import Any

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

_AGE = re.compile(r"(\d{1,4}) ?([smhdw])", re.ASCII)
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_FOREVER = "forever"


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

    messages: str = _FOREVER
    tool_arguments: str = _FOREVER
    tool_results: str = _FOREVER
    attributes: str = _FOREVER
    errors: str = _FOREVER
    notes: str = _FOREVER
    identifiers: str = _FOREVER
    inbox: str = _FOREVER

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            self.age(name)

    @property
    def ages(self) -> dict[str, timedelta]:
        """How long each field stays, for those that expire."""
        return {field: age for field in FIELDS if (age := self.age(field)) is not None}

    def age(self, name: str) -> timedelta | None:
        stated = getattr(self, name)
        if stated == _FOREVER:
            return None
        if not (found := _AGE.fullmatch(stated)):
            raise ValueError(
                f"`{name}` is '{stated}', which is not an age. Write up to four digits and one of "
                f"the units s, m (minutes), h, d and w, as in 30d, or else {_FOREVER}"
            )
        return timedelta(**{_UNITS[found[2]]: int(found[1])})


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
