"""What a pseudonym's digest is taken of, so that a value is recognised wherever it stood.

The kind before the digest says why a value was replaced, and may depend on its context. The digest
depends on the value alone.
"""

import re
from collections.abc import Iterable, Iterator

from evalhouse.ingest.redaction import credentials, identifiers

_OF_A_SHAPE = ("email", "phone", "card", "iban", "private_key")
_SHAPES = (identifiers.EMAILS, identifiers.IBANS, identifiers.CARDS, identifiers.PHONES)
_NUMBER = re.compile(r"[+(]{0,2}\d(?:[ \u00a0()./-]{0,3}\d){6,18}", re.ASCII)
_IBAN = re.compile(r"[A-Za-z]{2}\d\d[ \u00a0\w-]{11,40}", re.ASCII)


def identity(kind: str, value: str) -> tuple[str, str]:
    """The kind to show for a built-in finding, and what to hash: the value as its shape names it.

    A secret that is plainly an email, say, is shown as one, since graders reason from the kind.
    """
    if kind in _OF_A_SHAPE:
        return kind, f"{kind}:{value}"
    if any(end - start == len(value) for start, end, *_ in credentials.TOKENS.find(value)):
        return kind, f"api_key:{value}"
    for start, end, shape, plain in (found for rule in _SHAPES for found in rule.find(value)):
        if end - start == len(value):
            return shape if kind == "secret" else kind, f"{shape}:{plain}"
    if not (value.isdigit() and _NUMBER.fullmatch(value)):
        return kind, f"secret:{value}"
    return kind, f"card:{value}" if len(value) > 15 else f"phone:{identifiers.phone(0, value)[3]}"


def possible_identities(value: str, user_kinds: Iterable[str]) -> Iterator[str]:
    """All that may have been hashed for this clear value, under any name and in any release."""
    yield from (f"{kind}:{value}" for kind in ("secret", "api_key", *user_kinds))
    if "@" in value:
        yield f"email:{value.lower()}"
    elif _NUMBER.fullmatch(value):
        yield f"phone:{identifiers.phone(0, value)[3]}"
        yield f"card:{''.join(filter(str.isdigit, value))}"
    elif _IBAN.fullmatch(value):
        yield f"iban:{''.join(filter(str.isalnum, value)).upper()}"
