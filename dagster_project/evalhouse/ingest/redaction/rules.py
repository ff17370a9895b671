"""What a redaction rule is, and the rules that users add."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from evalhouse.core.config.privacy import compile_pattern
from evalhouse.core.errors import EvalhouseError

KIND = r"[a-z][a-z0-9_]{0,39}"

Finding = tuple[int, int, str, str]
"""Start, end, kind, and the value in the one spelling that all its spellings share."""

MASK = "\x1a"
"""What a rule sees in place of each character of a pseudonym."""

# Word edges are ASCII, since scripts without spaces put letters right beside a number.
START = r"(?<![0-9A-Za-z])"
END = r"(?![0-9A-Za-z])"
TRIGGER_START = r"(?:^|[^0-9A-Za-z]|\\[nrtbf]|\\u[0-9A-Fa-f]{4})"
TRIGGER_END = r"(?:$|[^0-9A-Za-z])"


@dataclass(frozen=True, eq=False)
class Rule:
    """One family of sensitive values.

    Attributes:
        trigger: An RE2 pattern that matches every text in which `find` finds something, also once
            that text is escaped as JSON. It should seldom match other text, as a match costs a
            pass in Python. Text with `\\u` escapes of ASCII gets every rule, whatever the trigger.
        find: Takes linear time, given text whose escapes are already decoded.
    """

    trigger: str
    find: Callable[[str], Iterable[Finding]]


def user_rule(kind: str, pattern: str) -> Rule:
    """A rule that replaces each match of `pattern`, or only its group named `value`."""
    if not re.fullmatch(KIND, kind):
        raise EvalhouseError(
            f"'{kind}' cannot name a redaction pattern. "
            "Use up to 40 lower-case letters, digits and underscores, as in employee_id."
        )
    try:
        compiled = compile_pattern(kind, pattern)
    except ValueError as error:
        raise EvalhouseError(f"In `privacy`, {error}.") from None
    group = compiled.groupindex.get("value", 0)

    def find(text: str) -> Iterable[Finding]:
        # RE2 takes only UTF-8, so half of a surrogate pair is shown to it as a question mark.
        for found in compiled.finditer(text.encode(errors="replace").decode()):
            start, end = found.span(group)
            if start < end:
                yield start, end, kind, text[start:end]

    return Rule(rf"\\|(?:{pattern})" if _can_be_trigger(pattern) else "", find)


def _can_be_trigger(pattern: str) -> bool:
    # An anchor holds for one string within JSON, but not for the whole. `\Q` may be left open.
    return not re.search(r"(?<!\[)\^|\$|\\[AzQ]", pattern)
