"""What `notify` sends: figures and names, and never a user's words or a personal cohort's value."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any, Literal

from msgspec import Struct

from evalhouse.analyse.gates.scorecard import Findings, Row
from evalhouse.analyse.gates.wording import level_text, rule_text
from evalhouse.analyse.incidents.slices import Slice
from evalhouse.analyse.incidents.table import Incident
from evalhouse.analyse.incidents.wording import details, headline
from evalhouse.core.config.topics import TOPIC
from evalhouse.core.errors import EvalhouseError, SourceError
from evalhouse.core.text import counted, one_line, printable

Event = Literal[
    "incident_started", "incident_ended", "release_blocked", "input_stale", "build_failed"
]

_WITHHELD = "(withheld)"
_GATES_NAMED, _LONGEST_NAME, _LONGEST_LINE = 5, 100, 1000
_TOPIC_NUMBER = re.compile(r"\d{1,4}\b")
_INCIDENT_FACTS = (
    *("incident_id", "metric", "cohort", "cohort_value", "other_cohort", "other_value"),
    *("is_mix_shift", "status", "started_on", "ended_on"),
    *("before", "after", "delta", "ci_low", "ci_high", "runs"),
)

# Chats differ in what they take for markup, and most have no escape, so look-alikes stand in.
_LOOK_ALIKES = str.maketrans("<>@*`~[]", "\u2039\u203a\uff20\u2217\u02cb\u223c\uff3b\uff3d")
_EMPHASIS = re.compile(r"(?<![^\W_])_|_(?![^\W_])")
_LINK_OR_EMOJI = re.compile(r"(?i):(?=//|[\w+-]+:)|\bwww(?=\.)|#(?=\w)")


class Message(Struct, frozen=True):
    """`lines` are for people, and `facts` for programs."""

    event: Event
    lines: list[str]
    facts: dict[str, Any] = {}


def of_incident(incident: Incident, private: Collection[str]) -> Message:
    values = [_shown(each, private)[1] for each in incident.slices]
    other = values[1] if incident.other_cohort else None
    shown = replace(incident, cohort_value=values[0], other_value=other)
    is_open = incident.status == "open"
    opening = "New incident" if is_open else f"Incident ended ({incident.status})"
    return Message(
        "incident_started" if is_open else "incident_ended",
        [f"{opening}: {headline(shown)}.", *details(shown), "Next: evalhouse incidents"],
        {name: getattr(shown, name) for name in _INCIDENT_FACTS},
    )


def of_block(findings: Findings, decision_id: str, private: Collection[str]) -> Message:
    """The gates' own reasons can quote a run, so each gate is given by its rule and its levels."""
    against = f" against {findings.baseline}" if findings.baseline else ""
    gates = [_gate_text(row, private) for row in findings.rows if row.verdict == "block"]
    more = len(gates) - _GATES_NAMED
    return Message(
        "release_blocked",
        [
            f"Release blocked: {findings.candidate}{against}.",
            *(gates[:_GATES_NAMED] or ["A person blocked it on review."]),
            *([f"And {counted(more, 'more gate')}."] if more > 0 else []),
            f"Next: evalhouse replay {decision_id}",
        ],
        {
            "baseline": findings.baseline,
            "candidate": findings.candidate,
            "decision_id": decision_id,
        },
    )


def of_failure(error: EvalhouseError | None) -> Message:
    """`error` is None for a bug. Its own words can quote a run, so only its kind is told."""
    cause = ", because a bucket or server could not be read" * isinstance(error, SourceError)
    return Message("build_failed", [f"Build failed{cause}.", "Next: evalhouse build, to see why"])


def plain_text(message: Message, workspace_name: str) -> str:
    """The message as a text in which nothing is a mention, markup or a URL."""
    first, *rest = message.lines
    lines = (one_line(each, _LONGEST_LINE) for each in (f"{workspace_name}: {first}", *rest))
    text = printable("\n".join(lines)).translate(_LOOK_ALIKES)
    return _LINK_OR_EMOJI.sub("\\g<0>\u200b", _EMPHASIS.sub("\uff3f", text))


def _gate_text(row: Row, private: Collection[str]) -> str:
    places = ["=".join(_shown(each, private)) for each in row.cohorts if each[0] != "task"]
    places += ["one task"] * (len(places) < len(row.cohorts))
    places += ["production"] * (row.rule.scope.origin == "production")
    levels = (row.baseline_mean, row.candidate_mean)
    found = " → ".join(level_text(row.rule, each) for each in levels if each is not None)
    where = f" in {', '.join(places)}" if places else ""
    return f"Failed: {rule_text(row.rule)}{where}{f' ({found})' if found else ''}."


def _shown(each: Slice, private: Collection[str]) -> Slice:
    cohort, value = each
    if cohort == TOPIC and (number := _TOPIC_NUMBER.match(value)):
        return cohort, number[0]
    return cohort, _WITHHELD if cohort in private else one_line(value, _LONGEST_NAME)
