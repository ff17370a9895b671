"""Users' long texts as HTML. JSON is laid out and coloured, and all of it stays text."""

import json
import re

import msgspec
from markupsafe import Markup, escape

from evalhouse.core.text import printable

LONGEST = 4_000
_LONGEST_JSON = 200_000
_STRING = re.compile(r'("(?:[^"\\]|\\.)*")(:?)')
_MARKED = Markup('<span class="{}">{}</span>{}')


def prose(text: str, most: int | None = LONGEST) -> Markup:
    """The text with its line breaks, cut after `most` characters."""
    return escape(printable(text[:most]) + "…" * (len(text) > (most or len(text))))


def readable(text: str, most: int | None = LONGEST) -> Markup:
    """JSON with a member on each line, or else the text as it is. Numbers stay as written."""
    try:
        is_json = text.lstrip()[:1] in ("{", "[") and len(text) <= _LONGEST_JSON
        laid_out = msgspec.json.format(text, indent=2) if is_json else None
    except (msgspec.DecodeError, RecursionError):
        laid_out = None
    if laid_out is None or len(laid_out) > 4 * _LONGEST_JSON:
        return prose(text, most)
    shown = laid_out if len(text) <= (most or len(text)) else laid_out[:most] + "…"
    parts = _STRING.split(shown)
    html = [prose(parts[0], None)]
    for string, colon, after in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        words = prose(f'"{_decoded(string)}"', None)
        html += _MARKED.format("key" if colon else "string", words, colon), prose(after, None)
    return Markup().join(html)


def _decoded(string: str) -> str:
    """What a JSON string says. Half of a surrogate pair stays escaped."""
    return str(json.loads(string)).encode(errors="backslashreplace").decode()


def with_words_marked(text: str, words: list[str], length: int) -> Markup:
    """One line of the text, from just before the first of the words that is in it."""
    line = " ".join(text.split())
    sought = re.compile(f"({'|'.join(map(re.escape, words)) or '(?!)'})", re.IGNORECASE)
    first = sought.search(line)
    start = first.start() - length // 4 if first and first.end() > length // 2 else 0
    line = "…" * (start > 0) + line[max(start, 0) :]
    parts = sought.split(line[:length] + "…" * (len(line) > length))
    return Markup().join(
        Markup("<mark>{}</mark>").format(printable(part)) if n % 2 else printable(part)
        for n, part in enumerate(parts)
    )
