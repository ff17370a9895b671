"""Checks on a team's own tables and models."""

from collections.abc import Iterator

from evalhouse.analyse.notices.notice import Level, Notice
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.own import CUSTOM, Part, read_parts
from evalhouse.core.workspace import Workspace


def own_models_are_built(db: Connection, workspace: Workspace) -> Iterator[Notice]:
    """Every file in tables/ is loaded whole, and every model is built and passes its tests."""
    for part in read_parts(db):
        if part.problem:
            state = "is not whole" if part.is_built else "is broken"
            yield Notice(f"{part.path} {state}.", _cost(part), examples=(_one_line(part.problem),))
        if part.remark:
            yield Notice(f"In {part.path}:", examples=(part.remark,), level=Level.NOTE)


def _cost(part: Part) -> str | None:
    if part.kind == "metric":
        return f"No gate on {CUSTOM}{part.name} can pass."
    return None if part.is_built or part.kind == "file" else "It is left out of the warehouse."


def _one_line(message: str) -> str:
    """dbt's message, without the line that points at a place in the line above."""
    return " ".join(word for word in message.split() if word.strip("^"))
