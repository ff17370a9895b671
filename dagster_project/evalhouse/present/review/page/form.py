"""The fields of the labelling form. Ids are in it as aliases, since one may name the version."""

from collections.abc import Mapping

from evalhouse.core.config.rubric import Criterion
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.records import Label
from evalhouse.readers.tables.aliases import id_of

ABSTAIN = "none"
SEVERITIES = ("minor", "major", "critical")
MAX_NOTE_LENGTH = 5_000


def read_label(
    form: Mapping[str, str], name: str, criterion: Criterion, reviewer: str, *, adjudicated: bool
) -> Label:
    """The answer to one criterion. Raises EvalhouseError for a value that it cannot have."""
    severity, step = form.get(f"severity-{name}"), form.get(f"step-{name}")
    note = form.get(f"note-{name}", "").strip()
    if severity not in (None, *SEVERITIES):
        raise EvalhouseError(f"{name}: the severity is one of {', '.join(SEVERITIES)}.")
    if len(note) > MAX_NOTE_LENGTH:
        raise EvalhouseError(f"{name}: shorten the note to {MAX_NOTE_LENGTH:,} characters.")
    return Label(
        run_named(form),
        name,
        _score(form.get(f"score-{name}", ""), name, criterion),
        reviewer,
        span_id=step and id_of(step),
        severity=severity,
        note=note or None,
        adjudicated=adjudicated,
        criterion_version=criterion.version,
    )


def run_named(form: Mapping[str, str]) -> str:
    return id_of(form.get("run", ""))


def _score(typed: str, name: str, criterion: Criterion) -> int | None:
    lowest, highest = criterion.scale
    if typed == ABSTAIN:
        return None
    if typed.removeprefix("-").isdecimal() and len(typed) < 10 and lowest <= int(typed) <= highest:
        return int(typed)
    raise EvalhouseError(f"{name}: give a score from {lowest} to {highest}.")
