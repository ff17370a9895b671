"""Runs a user's own extractor, one conversation at a time."""

import hashlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import pyarrow as pa

from evalhouse.core.config.feedback import Extractor
from evalhouse.core.imports import module_source
from evalhouse.core.plugins import Lost, Plugin, PluginHost
from evalhouse.core.storage.connections import Connection
from evalhouse.enrich.feedback.calling import Finding, Turn, load_extractor

_CHUNK_CONVERSATIONS = 2000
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
    db: Connection, own: Extractor, root: Path, redact: Callable[[str], str], host: PluginHost
) -> list[str]:
    """Add to `found`. Returns the conversations that the function failed on, by their first runs.

    Their errors are left in `extractor_errors`, for the build's notices.
    """
    plugin = Plugin(own.function, partial(load_extractor, own.function, root, own.signals))
    host.load(plugin)
    found: list[dict[str, Any]] = []
    errors = {}
    turns = db.execute(_TURNS)
    rows = chain.from_iterable(iter(lambda: turns.fetchmany(10_000), []))
    conversations = (list(its_rows) for _, its_rows in groupby(rows, itemgetter(0)))
    while chunk := list(islice(conversations, _CHUNK_CONVERSATIONS)):
        calls = [([Turn(*row[4:]) for row in its_rows],) for its_rows in chunk]
        for its_rows, result in zip(chunk, host.call_each(plugin, calls), strict=True):
            if isinstance(result, list):
                found += _found_rows(result, its_rows, redact)
            else:
                error = f"It {result.how}." if isinstance(result, Lost) else result
                errors[its_rows[0][0]] = redact(error.encode(errors="replace").decode())[:300]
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


def _found_rows(
    findings: list[Finding], rows: list[tuple[Any, ...]], redact: Callable[[str], str]
) -> Iterator[dict[str, Any]]:
    for finding in findings:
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
