"""Credentials that their own shape gives away: keys, tokens and passwords in URLs.

Only a credible one gets the kind `api_key` or `private_key`, on which the `secrets` grader fails.
What merely has the shape is replaced as a `secret`.
"""

import re
from base64 import urlsafe_b64decode
from collections.abc import Iterator
from itertools import chain

from evalhouse.ingest.redaction.rules import START, TRIGGER_START, Finding, Rule

# A token's prefix, and what follows it.
_TOKENS = {
    r"[sr]k[-_]": r"[\w-]{16,}",  # OpenAI, Anthropic, OpenRouter, Langfuse, Stripe
    r"(?:gh[pousr]|github_pat|gsk|hf|r8|npm|whsec|lsv2|pcsk|dop_v1|shp(?:at|ss))_": r"\w{20,}",
    r"(?:glpat|xox[abeprs]|xapp|xai|pplx|tvly|nvapi|pypi|GOCSPX)-": r"[\w-]{16,}",
    r"A[KS]IA": r"[A-Z0-9]{16,}",  # AWS
    r"AIza": r"[\w-]{30,}",  # Google
    r"ya29\.": r"[\w-]{20,}",
    r"dapi": r"[0-9a-f]{32,}",  # Databricks
    r"SG\.": r"[\w-]{16,64}\.[\w-]{16,}",  # SendGrid
    r"hooks\.slack\.com\\*/": r"services/[\w/]{20,}",
    r"eyJ": r"[\w-]{8,}(?:\.[\w-]+){0,4}",  # JWT
}
_TOKEN = re.compile(f"{START}(?:{'|'.join(map(''.join, _TOKENS.items()))})", re.ASCII)
_BEARER = re.compile(rf"{START}(?i:bearer) +([\w~+/-]{{6}}[\w.~+/-]*=*)", re.ASCII)
_WORDS = re.compile(r"[A-Z]?[a-z]{1,15}(?:[-_/][a-z]{1,15})*+")
_SURNAME = re.compile(r"(?:[A-Z][a-z]{1,15}[-_]?){2,3}")

_PEM_LABEL = r"[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_PRIVATE_KEY = re.compile(
    rf"-----BEGIN {_PEM_LABEL}"
    rf"(?:(?:[^-]++|-(?!----))*+-----END {_PEM_LABEL}"
    r"|(?:\s*+(?:[0-9A-Za-z+/=]{16,}+|(?:Proc-Type|DEK-Info): \S+))++)",  # A key that is cut off.
    re.IGNORECASE,  # A signal's name is put in lower case before it is redacted.
)
_URL_PASSWORD = re.compile(r"""://[^\s/:"'\[]*+:(?!\d+[?#])([^\s/"\\]+)@""")
_PLACEHOLDER = re.compile(r"[*•.]*|<[\w -]*>|\$?\{+[\w. ]*\}+|\$[A-Z_]+|\[REDACTED\]|YOUR_[A-Z_]+")
_EXAMPLE = re.compile(r"(?i:example|placeholder|redacted|your[_-]?(?:api|key|token|secret|access))")
_REPEAT = re.compile(r"(.)\1{4,}+")
_CLASS_CHANGE = re.compile(r"[a-z](?=[A-Z0-9])|[A-Z](?=[0-9])|[0-9](?=[A-Za-z])")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PART = re.compile(r"[0-9A-Za-z+/]+")
_PAGING = re.compile(
    rb'"(?i:\w{0,12}(?:cursor|offset|page)\w{0,12}|after|before|limit|skip|pos(?:ition)?'
    rb'|(?:last|next|start)_?(?:id|key|seen)?)" ?:'
)


def is_placeholder(value: str) -> bool:
    """Whether the value only marks where a secret would go, as `***` and `${TOKEN}` do."""
    return _PLACEHOLDER.fullmatch(value) is not None


def class_changes(value: str) -> int:
    """How often letters and digits take turns, or a capital follows a small letter."""
    return len(_CLASS_CHANGE.findall(value))


def credential(start: int, value: str, *, is_bearer: bool = False) -> Finding:
    """A value known to be secret, under the kind that it would have if it stood alone."""
    end = start + len(value)
    found = [*_find_private_keys(value), *_find_tokens(value)]
    for first, last, kind, plain in found:
        if last - first == len(value):
            return start, end, kind, plain
    # A key must not hide from the `secrets` grader inside a larger secret.
    inner = (each[2] for each in chain(found, _find_bearers(value)) if each[2] != "secret")
    kind = "api_key" if is_bearer and _is_credible(value) else next(inner, "secret")
    return start, end, kind, value


def _is_credible(token: str) -> bool:
    """Whether the token may be a real one, and no example, product code or page cursor."""
    if _EXAMPLE.search(token):
        return False
    if token.startswith("eyJ"):
        parts = token.split(".")
        if len(parts) < 3 or _PAGING.search(_decoded(parts[0]) + _decoded(parts[1])):
            return False
    rest = _REPEAT.sub("", token)
    if token.startswith(("AKIA", "ASIA")):
        return len(rest) >= 12
    longest = max(_PART.findall(rest), key=len, default="")
    if _UUID.search(token) or (len(longest) >= 24 and not longest.isdigit()):
        return True
    is_product_code = token.startswith(("sk-", "rk-")) and not any(map(str.islower, longest))
    return (
        len(longest) >= 10 and class_changes(rest) >= max(len(rest) // 6, 4) and not is_product_code
    )


def _decoded(part: str) -> bytes:
    return urlsafe_b64decode(re.sub(r"[^\w-]", "A", part[: len(part) // 4 * 4], flags=re.ASCII))


def _find_tokens(text: str) -> Iterator[Finding]:
    for found in _TOKEN.finditer(text):
        token = found[0]
        is_other_base64 = token.startswith("eyJ") and "." not in token
        if not is_other_base64 and not _WORDS.fullmatch(token):
            yield *found.span(), "api_key" if _is_credible(token) else "secret", token


def _find_bearers(text: str) -> Iterator[Finding]:
    for found in _BEARER.finditer(text):
        token = found[1].rstrip(".")
        if not (_WORDS.fullmatch(token) or _SURNAME.fullmatch(token) or is_placeholder(token)):
            yield credential(found.start(1), token, is_bearer=True)


def _find_private_keys(text: str) -> Iterator[Finding]:
    for found in _PRIVATE_KEY.finditer(text):
        parts = _PART.findall(_REPEAT.sub("", found[0]))
        has_body = any(len(part) >= 16 and not _EXAMPLE.search(part) for part in parts)
        yield *found.span(), "private_key" if has_body else "secret", "".join(found[0].split())


def _find_url_passwords(text: str) -> Iterator[Finding]:
    for found in _URL_PASSWORD.finditer(text):
        if not is_placeholder(found[1]):
            yield credential(found.start(1), found[1])


PRIVATE_KEYS = Rule("(?i:PRIVATE KEY)", _find_private_keys)
URL_PASSWORDS = Rule(r":\\*/\\*/[^\s/:]*:[^\s/]+@", _find_url_passwords)
BEARERS = Rule("(?i:bearer) ", _find_bearers)
TOKENS = Rule(rf"{TRIGGER_START}(?:{'|'.join(_TOKENS)})[\w-]{{8}}", _find_tokens)
