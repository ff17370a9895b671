"""Runs a user's own extractor, one conversation at a time."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Annotated, Any

import msgspec
import pyarrow as pa

from evalhouse.core.config.feedback import Extractor
from evalhouse.core.plugins import load_function, module_source
from evalhouse.core.storage.connections import Connection


@dataclass(frozen=True)
class Turn:
    """A user's message, with the answer that it follows. An opening message follows none."""

    text: str
    answer: str | None
    previous_text: str | None


class _Finding(msgspec.Struct, forbid_unknown_fields=True):
    turn: Annotated[int, msgspec.Meta(ge=0)]
    signal: str
    strength: Annotated[float, msgspec.Meta(ge=0, le=1)] = 1.0
    evidence: str | None = None


_TURNS = """
select conversation, run_id, said_in_run_id, position, text, answer, previous_text
from with_answers('turns')
order by conversation, run_number, position
"""
_FOUND = pa.schema(
    {
        **dict.fromkeys(("run_id", "said_in_run_id", "text", "signal", "evidence"), pa.string()),
        "position": pa.int32(),
        "strength": pa.float64(),
    }
)


def find_with_extractor(
    db: Connection, own: Extractor, root: Path, redact: Callable[[str], str]
) -> list[str]:
    """Add to `found`. Returns the conversations that the function failed on, by their first runs.

    Their errors are left in `extractor_errors`, for the build's notices.
    """
    function = load_function(own.function, root)
    found, errors = [], {}
    turns = db.execute(_TURNS)
    rows = chain.from_iterable(iter(lambda: turns.fetchmany(10_000), []))
    for conversation, its_rows in groupby(rows, itemgetter(0)):
        try:
            found += list(_findings(function, list(its_rows), own, redact))
        except (Exception, SystemExit) as error:
            errors[conversation] = redact(f"{type(error).__name__}: {error}")[:300]
    source = hashlib.sha256(module_source(own.function, root)).hexdigest()
    db.register("own_findings", pa.Table.from_pylist(found, _FOUND))
    db.execute(
        "insert into found by name select *, ? as extractor_version from own_findings",
        [f"{own.function}-{source[:8]}"],
    )
    db.execute(
        "create or replace table scratch.main.extractor_errors as "
        "select unnest(?::varchar[]) as run_id, unnest(?::varchar[]) as error",
        [list(errors), list(errors.values())],
    )
    return list(errors)


def _findings(
    function: Callable[..., Any],
    rows: list[tuple[Any, ...]],
    own: Extractor,
    redact: Callable[[str], str],
) -> Iterator[dict[str, Any]]:
    returned = function([Turn(*row[4:]) for row in rows])
    for finding in msgspec.convert(list(returned or ()), list[_Finding]):
        if finding.signal not in own.signals:
            raise ValueError(f"'{finding.signal}' is not among `feedback.extractor.signals`")
        _, run_id, said_in_run_id, position, text, *_ = rows[finding.turn]
        if run_id is not None:
            evidence = finding.evidence and finding.evidence.encode(errors="replace").decode()
            yield {
                "run_id": run_id,
                "said_in_run_id": said_in_run_id,
                "position": position,
                "text": text,
                "signal": finding.signal,
                "strength": finding.strength,
                "evidence": evidence and redact(evidence),
            }
