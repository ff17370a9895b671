"""Which entries of the conventions apply to a span.

One span may mix conventions, but an export has few distinct sets of attribute names. So the tables
are searched once for each set, and a span pays only for the attributes that it has.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any

from msgspec import Struct

from evalhouse.core.records import SpanKind
from evalhouse.core.values import as_amount, as_count, identifier
from evalhouse.readers.spans.conventions import (
    crewai,
    genai,
    google_adk,
    langfuse,
    logfire,
    openinference,
    openllmetry,
    vercel,
)
from evalhouse.readers.spans.conventions.content import read_payloads
from evalhouse.readers.spans.conventions.convention import Filler

# Where two conventions speak of the same thing, the earlier one counts.
_CONVENTIONS = (
    crewai.CONVENTION,
    langfuse.CONVENTION,
    openinference.CONVENTION,
    genai.CONVENTION,
    openllmetry.CONVENTION,
    vercel.CONVENTION,
    google_adk.CONVENTION,
    logfire.CONVENTION,
)

Converter = Callable[[Any], Any]


class Plan(Struct):
    """The conventions' tables, cut down to the attributes that are present and joined in order."""

    kinds: list[tuple[str, Mapping[str, SpanKind]]] = []
    hints: list[SpanKind] = []
    fields: list[tuple[str, str, Converter]] = []
    totals: list[str] = []
    tool_names: list[str] = []
    fillers: list[Filler] = []
    copies: list[str] = []
    moves: list[tuple[str, str]] = []


@lru_cache(maxsize=256)
def plan_for(names: tuple[str, ...]) -> Plan:
    present = frozenset(names)
    # One search of this text tells whether any name starts with a prefix.
    listing = "\n" + "\n".join(names)
    plan = Plan()
    for convention in _CONVENTIONS:
        plan.kinds += [entry for entry in convention.kinds.items() if entry[0] in present]
        plan.hints += [kind for name, kind in convention.hints.items() if name in present]
        plan.fields += [
            (name, field, _converter(field))
            for field, sources in convention.fields.items()
            for name in sources
            if name in present
        ]
        plan.totals += [name for name in convention.totals if name in present]
        plan.tool_names += [name for name in convention.tool_names if name in present]
        plan.copies += present.intersection(convention.copies)
        plan.fillers += [
            filler
            for prefixes, filler in convention.fillers.items()
            if any(f"\n{prefix}" in listing for prefix in prefixes)
        ]
        plan.moves += [
            (name, name.removeprefix(wrapper))
            for wrapper in convention.wrappers
            for name in names
            if name.startswith(wrapper)
        ]
    # Renames follow wrappers, so that what the user wrote outranks what an SDK filled in.
    for convention in _CONVENTIONS:
        plan.moves += [entry for entry in convention.renames.items() if entry[0] in present]
        plan.fillers += [
            partial(read_payloads, pair)
            for pair in convention.payloads
            if not present.isdisjoint(pair)
        ]
    return plan


def _converter(field: str) -> Converter:
    if field.endswith("_tokens"):
        return as_count
    return as_amount if field.endswith("_usd") else identifier
