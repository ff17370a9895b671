"""Replaces secrets and personal identifiers by keyed pseudonyms, in text and in JSON."""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from hashlib import blake2b
from operator import itemgetter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import re2

from evalhouse.core.config.privacy import expired_name
from evalhouse.core.errors import EvalhouseError
from evalhouse.ingest.redaction import credentials, identifiers, labels, phrases, tables
from evalhouse.ingest.redaction.escapes import unescaped
from evalhouse.ingest.redaction.json_text import is_json, rewrite_json
from evalhouse.ingest.redaction.named_values import named_value
from evalhouse.ingest.redaction.names import meaning_of
from evalhouse.ingest.redaction.patterns import redacted_pattern
from evalhouse.ingest.redaction.pseudonyms import identity, possible_identities
from evalhouse.ingest.redaction.rules import KIND, MASK, Finding, user_rule

PSEUDONYM = re.compile(rf"\[({KIND}):[0-9a-f]{{16}}\]")
"""Finds a pseudonym, with its kind as group 1. `PSEUDONYM.pattern` also works in DuckDB."""


OWN_JSON = pa.json_(pa.large_string())
"""A column of calls or contracts. Their keys are ours, so `drop` applies to arguments alone."""

RULES_VERSION = 2
"""Raise this when the built-in rules find more, so that stored text is redacted again."""

# Of two findings that start together, the earlier rule's counts.
_RULES = (
    credentials.PRIVATE_KEYS,
    credentials.URL_PASSWORDS,
    phrases.COMMAND_PASSWORDS,
    labels.LABELS,
    tables.TABLES,
    credentials.BEARERS,
    credentials.TOKENS,
    identifiers.EMAILS,
    identifiers.IBANS,
    identifiers.CARDS,
    identifiers.PHONES,
    phrases.NUMBERS_TO_CALL,
)
_HIDING_ESCAPE = r"\\u00(?:[0-7]|[aA]0)"
_UNMASKED = re.compile(f"[^{MASK}]+")
_WHOLE_NUMBER = re.compile(r"[1-9]\d{2,}(?=(?:\.0)?$)", re.ASCII)
_BARE_NUMBER = re.compile(r"[ \t\r\n]*+-?[1-9][0-9]*+[ \t\r\n]*+")
_REFERENCE = re.compile(r"\d+|\d{3}-\d{3}-\d{4}")
# How a path starts, up to a tool's arguments: in a list of calls, and in a contract.
_CALL_PATH = re.compile(r"(?:function\.)?[^.]*")
_CONTRACT_PATH = re.compile(r"arguments\.[^.]*|.*", re.DOTALL)
# Both bound the passes over any one character, which keeps the time linear.
_MAX_NESTING = 8
_MAX_RESCANS = 6
# Together they bound the memory of what is recalled.
_RECALLED_TEXTS = 4096
_RECALLED_LENGTH = 16_000


class Redactor:
    """Replaces secrets and personal identifiers with keyed pseudonyms.

    Equal values get equal pseudonyms under one key, and redacting twice changes nothing.

    Args:
        key: The workspace's secret.
        patterns: Further regular expressions, by the kind that their pseudonyms name.
        drop: Fields to leave out of JSON. Each is a name or a dotted path, in any letter case
            and at any depth, in which `*` and `?` match within one name.
        keep: The built-in kinds to leave as they are.
    """

    def __init__(
        self,
        key: bytes,
        patterns: Mapping[str, str] = {},
        drop: Collection[str] = (),
        keep: Collection[str] = (),
    ) -> None:
        self._arguments = key, patterns, drop, keep
        self._kept = frozenset(keep)
        self._user_kinds = tuple(patterns)
        self._key = blake2b(key).digest()
        self._user_rules = [user_rule(kind, pattern) for kind, pattern in patterns.items()]
        self._dropped = _dropped_paths(drop) if drop else None
        self._own_triggers = [
            "|".join([_HIDING_ESCAPE, *map(_drop_trigger, drop)]),
            *(rule.trigger for rule in self._user_rules),
        ]
        # Keys recur in every object, and a tool's result in its span, a message and other runs.
        self._recalled = lru_cache(maxsize=_RECALLED_TEXTS)(self._redact_plain)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the settings alone, so that a worker process compiles the rules anew."""
        return type(self), self._arguments

    def text(self, text: str) -> str:
        """Redact plain or JSON text. Only what is replaced changes."""
        return self._redact(text)

    def expired(self, name: str) -> str:
        """What retention leaves of an identifier."""
        return expired_name(self._arguments[0], name)

    def value(self, value: Any) -> Any:
        """Redact decoded JSON. A number that is replaced becomes a string."""
        is_bare_number = isinstance(value, int | float)
        redacted = json.loads(self.text(json.dumps([value] if is_bare_number else value)))
        return redacted[0] if is_bare_number else redacted

    def digests(self, value: str) -> list[str]:
        """The digests that a pseudonym of this clear value can have, wherever it stood."""
        return [self._digest(each) for each in possible_identities(value, self._user_kinds)]

    def column(self, texts: pa.Array) -> pa.Array:
        """Redact each string, at the cost of one RE2 pass where there is nothing to find.

        A column may hold JSON, so a string that is one bare number gets its pseudonym in quotes.
        """
        if texts.type == OWN_JSON:
            return self._column(texts.storage, is_own=True).cast(OWN_JSON)
        return self._column(texts, is_own=False)

    def _column(self, texts: pa.Array, *, is_own: bool) -> pa.Array:
        is_hit = pc.or_(_triggers_a_rule(texts), _matches(texts, self._own_triggers))
        hits = texts.filter(is_hit)
        if len(hits) == 0:
            return texts
        distinct = hits.dictionary_encode()
        redacted = pa.array(self._redact_hits(distinct.dictionary, is_own=is_own), texts.type)
        return pc.replace_with_mask(texts, is_hit, redacted.take(distinct.indices))

    def _redact_hits(self, hits: pa.Array, *, is_own: bool) -> list[str]:
        redacted = []
        for text in hits.to_pylist():
            new = self._redact(text, is_own=is_own)
            is_replaced_number = new != text and _BARE_NUMBER.fullmatch(text)
            redacted.append(json.dumps(new.strip()) if is_replaced_number else new)
        return redacted

    def _redact(self, text: str, nesting: int = 0, *, is_own: bool = False) -> str:
        if nesting < _MAX_NESTING and is_json(text):
            return self._redact_json(text, nesting + 1, is_own=is_own)
        is_short = len(text) <= _RECALLED_LENGTH
        redacted = self._recalled(text) if is_short else self._redact_plain(text)
        # It may have become JSON, as when all that spoiled it was a private key's line breaks.
        if nesting < _MAX_NESTING and redacted != text and is_json(redacted):
            return self._redact_json(redacted, nesting + 1)
        return redacted

    def _redact_json(self, text: str, nesting: int, *, is_own: bool = False) -> str:
        def string(value: str, path: str) -> str:
            if is_own and path == "regex":
                return redacted_pattern(value, self.text)
            meaning = meaning_of(path) if path else None
            finding = named_value(meaning, _masked(value)) if meaning else None
            if finding and (named := self._wanted([finding], _masked(value))):
                value = self._replaced(value, named)
            if _REFERENCE.fullmatch(value) and identifiers.is_reference(path, value):
                return self._replaced(value, self._user_findings(value))
            return self._redact(value, nesting)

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

    def _redact_plain(self, text: str) -> str:
        """Replace until nothing is found, as a replacement can uncover the value beside it."""
        for _ in range(_MAX_RESCANS):
            if not (findings := self._findings(text)):
                return text
            text = self._replaced(text, findings)
        return self._pseudonym("secret", text) if self._findings(text) else text

    def _findings(self, text: str) -> list[Finding]:
        masked = _masked(text)
        seen, original = unescaped(masked) if "\\" in text else (masked, None)
        found = self._user_findings(seen) if self._user_rules else []
        for index in sorted(_triggers().Match(seen.encode(errors="replace")) or ()):
            found += self._wanted(_RULES[index].find(seen), seen)
        if original:
            return [(original(a), original(b), kind, plain) for a, b, kind, plain in found]
        return found

    def _user_findings(self, masked: str) -> list[Finding]:
        return [
            (piece.start() + start, piece.start() + end, kind, plain)
            for piece in _UNMASKED.finditer(masked)
            for rule in self._user_rules
            for start, end, kind, plain in rule.find(piece[0])
        ]

    def _wanted(self, findings: Iterable[Finding], masked: str) -> list[Finding]:
        """The findings of kinds that are not kept, less the pseudonyms that they hold."""
        wanted = []
        for start, end, kind, plain in findings:
            if kind in self._kept:
                continue
            if masked.find(MASK, start, end) < 0:
                wanted.append((start, end, kind, plain))
            elif masked[start] != MASK:
                parts = _UNMASKED.finditer(masked, start, end)
                wanted += ((*part.span(), kind, part[0]) for part in parts)
        return wanted

    def _replaced(self, text: str, findings: Iterable[Finding]) -> str:
        """The text with pseudonyms. Of findings that overlap, the first to start counts."""
        pieces: list[str] = []
        copied = 0
        for start, end, kind, plain in sorted(findings, key=itemgetter(0)):
            if start >= copied:
                pieces += text[copied:start], self._pseudonym(kind, plain)
                copied = end
        return "".join(pieces) + text[copied:]

    def _pseudonym(self, kind: str, value: str) -> str:
        is_users = kind in self._user_kinds
        kind, name = (kind, f"{kind}:{value}") if is_users else identity(kind, value)
        return f"[{kind}:{self._digest(name)}]"

    def _digest(self, name: str) -> str:
        message = name.encode(errors="surrogatepass")
        return blake2b(message, key=self._key, digest_size=8).hexdigest()


def _masked(text: str) -> str:
    """The text with its pseudonyms hidden from the rules, and every offset as it was."""
    return PSEUDONYM.sub(lambda found: MASK * len(found[0]), text) if "[" in text else text


@cache
def _triggers() -> Any:
    """Tells in one pass which of the built-in rules may find something."""
    options = re2.Options()
    options.max_mem = 64 << 20
    triggers = re2.Set.SearchSet(options)
    for rule in _RULES:
        triggers.Add(rule.trigger.encode())
    triggers.Compile()
    return triggers


def _triggers_a_rule(texts: pa.Array) -> pa.Array:
    """Which texts a built-in rule must see. Arrow would build RE2's automaton anew at each call."""
    match = _triggers().Match
    encoded = texts.cast(pa.large_binary()).fill_null(b"").to_numpy(zero_copy_only=False)
    return pa.array([match(text) is not None for text in encoded], pa.bool_())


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
