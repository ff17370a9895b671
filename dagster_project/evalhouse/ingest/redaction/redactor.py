"""Replaces secrets and personal identifiers by keyed pseudonyms, in text and in JSON."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from hashlib import blake2b
from itertools import compress
from operator import itemgetter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evalhouse.core.errors import EvalhouseError
from evalhouse.ingest.redaction import credentials, identifiers
from evalhouse.ingest.redaction.escapes import unescaped
from evalhouse.ingest.redaction.json_text import is_json, rewrite_json
from evalhouse.ingest.redaction.named_values import NAMED_VALUES, meaning_of, named_value
from evalhouse.ingest.redaction.rules import KIND, Finding, Rule, user_rule

PSEUDONYM = re.compile(rf"\[({KIND}):[0-9a-f]{{16}}\]")
"""Finds a pseudonym, with its kind as group 1. `PSEUDONYM.pattern` also works in DuckDB."""


OWN_JSON = pa.json_(pa.large_string())
"""A column of calls or contracts. Their keys are ours, so `drop` applies to arguments alone."""

RULES_VERSION = 1
"""Raise this when the built-in rules find more, so that stored text is redacted again."""

# Of two findings that start together, the earlier rule's counts.
_RULES = (
    credentials.PRIVATE_KEYS,
    credentials.URL_PASSWORDS,
    NAMED_VALUES,
    credentials.BEARERS,
    credentials.TOKENS,
    identifiers.EMAILS,
    identifiers.IBANS,
    identifiers.CARDS,
    identifiers.PHONES,
)
_HIDING_ESCAPE = r"\\u00(?:[0-7]|[aA]0)"
_WHOLE_NUMBER = re.compile(r"[1-9]\d{2,}(?=(?:\.0)?$)", re.ASCII)
_BARE_NUMBER = re.compile(r"[ \t\r\n]*+-?[1-9][0-9]*+[ \t\r\n]*+")
_REFERENCE = re.compile(r"\d+|\d{3}-\d{3}-\d{4}")
# How a path starts, up to a tool's arguments: in a list of calls, and in a contract.
_CALL_PATH = re.compile(r"(?:function\.)?[^.]*")
_CONTRACT_PATH = re.compile(r"arguments\.[^.]*|.*", re.DOTALL)
# Both bound the passes over any one character, which keeps the time linear.
_MAX_NESTING = 8
_MAX_RESCANS = 6


class Redactor:
    """Replaces secrets and personal identifiers with keyed pseudonyms.

    Equal values get equal pseudonyms under one key, and redacting twice changes nothing.

    Args:
        key: The workspace's secret.
        patterns: Further regular expressions, by the kind that their pseudonyms name.
        drop: Fields to leave out of JSON. Each is a name or a dotted path, in any letter case
            and at any depth, in which `*` and `?` match within one name.
    """

    def __init__(
        self, key: bytes, patterns: Mapping[str, str] = {}, drop: Collection[str] = ()
    ) -> None:
        self._arguments = key, patterns, drop
        self._key = blake2b(key).digest()
        self._user_rules = [user_rule(kind, pattern) for kind, pattern in patterns.items()]
        self._rules = (*self._user_rules, *_RULES)
        self._dropped = _dropped_paths(drop) if drop else None
        # A text that matches one of these may hold more than the built-in triggers can see.
        self._wide_triggers = [_HIDING_ESCAPE, *map(_drop_trigger, drop)]
        self._user_triggers = [rule.trigger for rule in self._user_rules]

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the settings alone, so that a worker process compiles the rules anew."""
        return type(self), self._arguments

    def text(self, text: str) -> str:
        """Redact plain or JSON text. Only what is replaced changes."""
        return self._redact(text, self._rules)

    def value(self, value: Any) -> Any:
        """Redact decoded JSON. A number that is replaced becomes a string."""
        is_bare_number = isinstance(value, int | float)
        redacted = json.loads(self.text(json.dumps([value] if is_bare_number else value)))
        return redacted[0] if is_bare_number else redacted

    def column(self, texts: pa.Array) -> pa.Array:
        """Redact each string, at the cost of one RE2 pass where there is nothing to find.

        A column may hold JSON, so a string that is one bare number gets its pseudonym in quotes.
        """
        if texts.type == OWN_JSON:
            return self._column(texts.storage, is_own=True).cast(OWN_JSON)
        return self._column(texts, is_own=False)

    def _column(self, texts: pa.Array, *, is_own: bool) -> pa.Array:
        triggers = [*self._wide_triggers, *(rule.trigger for rule in _RULES)]
        is_hit = _matches(texts, ["|".join(triggers), *self._user_triggers])
        hits = texts.filter(is_hit)
        if len(hits) == 0:
            return texts
        distinct = hits.dictionary_encode()
        redacted = pa.array(self._redact_hits(distinct.dictionary, is_own=is_own), texts.type)
        return pc.replace_with_mask(texts, is_hit, redacted.take(distinct.indices))

    def _redact_hits(self, hits: pa.Array, *, is_own: bool) -> list[str]:
        needs_all = _matches(hits, ["|".join(self._wide_triggers), *self._user_triggers])
        fired = zip(*(_matches(hits, [rule.trigger]).to_pylist() for rule in _RULES), strict=True)
        redacted = []
        for text, is_wide, flags in zip(
            hits.to_pylist(), needs_all.to_pylist(), fired, strict=True
        ):
            rules = self._rules if is_wide else tuple(compress(_RULES, flags))
            new = self._redact(text, rules, is_own=is_own)
            is_replaced_number = new != text and _BARE_NUMBER.fullmatch(text)
            redacted.append(json.dumps(new.strip()) if is_replaced_number else new)
        return redacted

    def _redact(
        self, text: str, rules: Sequence[Rule], nesting: int = 0, *, is_own: bool = False
    ) -> str:
        if nesting < _MAX_NESTING and is_json(text):
            return self._redact_json(text, rules, nesting + 1, is_own=is_own)
        redacted = self._redact_plain(text, rules)
        # It may have become JSON, as when all that spoiled it was a private key's line breaks.
        if nesting < _MAX_NESTING and redacted != text and is_json(redacted):
            return self._redact_json(redacted, self._rules, nesting + 1)
        return redacted

    def _redact_json(
        self, text: str, rules: Sequence[Rule], nesting: int, *, is_own: bool = False
    ) -> str:
        def string(value: str, path: str) -> str:
            meaning = meaning_of(path) if NAMED_VALUES in rules else None
            finding = named_value(meaning, value) if meaning else None
            if finding and not PSEUDONYM.fullmatch(value, finding[0], finding[1]):
                start, end, kind, plain = finding
                value = f"{value[:start]}{self._pseudonym(kind, plain)}{value[end:]}"
            if _REFERENCE.fullmatch(value) and identifiers.labels_a_reference(path):
                return self._scan(value, self._user_rules)
            return self._redact(value, rules, nesting)

        def number(spelling: str, path: str) -> str:
            whole = _WHOLE_NUMBER.match(spelling)
            return new if whole and (new := string(whole[0], path)) != whole[0] else spelling

        def is_dropped(path: str) -> bool:
            if is_own:
                path = (_CALL_PATH if text[0] == "[" else _CONTRACT_PATH).sub("", path, count=1)
            return bool(path and self._dropped and self._dropped.search(path))

        return rewrite_json(
            text, string=string, number=number, is_dropped=is_dropped if self._dropped else None
        )

    def _redact_plain(self, text: str, rules: Sequence[Rule]) -> str:
        if "[" not in text:
            return self._scan(text, rules)
        pieces: list[str] = []
        copied = 0
        for pseudonym in PSEUDONYM.finditer(text):
            pieces += self._scan(text[copied : pseudonym.start()], rules), pseudonym[0]
            copied = pseudonym.end()
        return "".join(pieces) + self._scan(text[copied:], rules)

    def _scan(self, text: str, rules: Sequence[Rule], rescans: int = 0) -> str:
        """Redacts text that holds no pseudonym.

        What lies between findings is scanned again by itself, as a second redaction would see it.
        """
        findings = _findings(text, rules) if text else None
        if not findings:
            return text
        if rescans == _MAX_RESCANS:
            return self._pseudonym("secret", text)
        # A key can end inside a word, and so uncover a value that no trigger saw. An email cannot.
        if any(kind != "email" for _, _, kind, _ in findings):
            rules = self._rules
        pieces: list[str] = []
        copied = 0
        for start, end, kind, plain in findings:
            if start >= copied:
                between = self._scan(text[copied:start], rules, rescans + 1)
                pieces += between, self._pseudonym(kind, plain)
                copied = end
        return "".join(pieces) + self._scan(text[copied:], rules, rescans + 1)

    def _pseudonym(self, kind: str, value: str) -> str:
        message = f"{kind}:{value}".encode(errors="surrogatepass")
        return f"[{kind}:{blake2b(message, key=self._key, digest_size=8).hexdigest()}]"


def _findings(text: str, rules: Sequence[Rule]) -> list[Finding]:
    seen, original = unescaped(text) if "\\" in text else (text, None)
    found: list[Finding] = []
    for rule in rules:
        found += rule.find(seen)
    found.sort(key=itemgetter(0))
    if original:
        return [(original(start), original(end), kind, plain) for start, end, kind, plain in found]
    return found


def _matches(texts: pa.Array, patterns: Sequence[str]) -> pa.Array:
    matched = pc.match_substring_regex(texts, patterns[0])
    for pattern in patterns[1:]:
        matched = pc.or_(matched, pc.match_substring_regex(texts, pattern))
    return matched.fill_null(False)


def _dropped_paths(globs: Collection[str]) -> re.Pattern[str]:
    if "" in globs:
        raise EvalhouseError("A field to drop has no name. Name it or take it off the list.")
    paths = (re.escape(glob).replace(r"\*", "[^.]*").replace(r"\?", "[^.]") for glob in globs)
    return re.compile(rf"(?:^|\.)(?:{'|'.join(paths)})(?:\.|$)", re.IGNORECASE)


def _drop_trigger(glob: str) -> str:
    longest_word = max(re.split(r"[^0-9A-Za-z_]", glob), key=len)
    return f"(?i:{longest_word})"
