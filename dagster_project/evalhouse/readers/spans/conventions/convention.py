"""How a vocabulary of span attributes is described."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from evalhouse.core.records import Attributes, Span, SpanKind

Event = tuple[str, Attributes]
"""A span event's name and attributes."""

Filler = Callable[[Span, Attributes], None]
"""Fills what the span still lacks, and removes the attributes that it used."""


class Convention(Struct, frozen=True):
    """How one instrumentor names things: tables for single attributes, and fillers for the rest.

    Attributes:
        kinds: For each attribute that states a span's kind, the kind of each value.
        hints: The kind that an attribute suggests, on a span that states none.
        fields: For each field of `Span`, the attributes that can fill it, best first.
        totals: The attributes that hold the sum of a call's tokens.
        tool_names: The attributes that name a span's tool, best first.
        payloads: Pairs of attributes for what went in and came out. What they hold depends on the
            span's kind, and they are read after every filler.
        renames: The name under which a run looks an attribute up.
        wrappers: Prefixes that stand before the names of a user's own metadata.
        copies: Attributes that only repeat what other attributes or spans hold.
        fillers: Each runs on a span that has an attribute which starts with one of its keys.
    """

    kinds: Mapping[str, Mapping[str, SpanKind]] = {}
    hints: Mapping[str, SpanKind] = {}
    fields: Mapping[str, tuple[str, ...]] = {}
    totals: tuple[str, ...] = ()
    tool_names: tuple[str, ...] = ()
    payloads: tuple[tuple[str, str], ...] = ()
    renames: Mapping[str, str] = {}
    wrappers: tuple[str, ...] = ()
    copies: tuple[str, ...] = ()
    fillers: Mapping[tuple[str, ...], Filler] = {}
