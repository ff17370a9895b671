"""The base of every section of evalhouse.yml."""

import shlex
from typing import Annotated, dataclass_transform

from msgspec import Meta, Struct, field

Name = Annotated[str, Meta(min_length=1)]
Share = Annotated[float, Meta(ge=0, le=1)]
Amount = Annotated[float, Meta(ge=0)]
Command = Name | Annotated[tuple[str, ...], Meta(min_length=1)]


def words_of(command: Command | None) -> tuple[str, ...]:
    """A text is split as a shell would, and no shell runs it."""
    return tuple(shlex.split(command)) if isinstance(command, str) else command or ()


# Subclasses inherit `frozen`, which a type checker does not know unless it is told.
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A part of evalhouse.yml. It checks its rules in `__post_init__`, by raising ValueError."""
