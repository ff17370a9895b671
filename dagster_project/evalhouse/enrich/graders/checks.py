"""Runs the built-in graders that need Python over the batch, and stores all Python's findings."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, islice
from typing import Any

import msgspec
import pyarrow as pa

from evalhouse.core.storage.connections import Connection, second_connection
from evalhouse.core.storage.tables import replace_table
from evalhouse.enrich.graders.answers import answer_graders
from evalhouse.enrich.graders.assignment import RUN_CONTRACTS, called_tools
from evalhouse.enrich.graders.confirmation import consent_findings
from evalhouse.enrich.graders.findings import PASS, Finding
from evalhouse.enrich.graders.hidden.answers import expects_hidden, overruling_graders
from evalhouse.enrich.graders.resolution import Resolved
from evalhouse.ingest.redaction.redactor import PSEUDONYM, Redactor

FindingRow = tuple[str, str, int, Finding]
"""A run, a grader, the finding's position in the run, and the finding."""

_FINDINGS = pa.schema(
    {
        "run_id": pa.string(),
        "grader": pa.string(),
        "position": pa.int32(),
        "verdict": pa.string(),
        "found": pa.string(),
        "score": pa.float64(),
        "span_id": pa.string(),
    }
)
_CHUNK_ROWS = 20_000
_OVERRULES = -1
"""The position of a finding that counts in place of its grader's others."""
_HIDING_ANSWERS = f"""
select run_id, contract_id, final_output
from (
    select run_id, final_output
    from agent_runs
    inner join {RUN_CONTRACTS} using (run_id)
    where
        final_output is not null
        and (contract_id in (select unnest($2::integer[])) or regexp_matches(final_output, $3))
)
"""
_OF_CONTRACTS = (
    f"inner join {RUN_CONTRACTS} using (run_id) "
    "where contract_id in (select unnest($1::json::integer[]))"
)


def store_findings(db: Connection, rows: Iterable[FindingRow], redactor: Redactor) -> None:
    replace_table(db, "scratch.grading.findings", _FINDINGS.empty_table())
    flat = ((run_id, grader, position, *finding) for run_id, grader, position, finding in rows)
    while chunk := list(islice(flat, _CHUNK_ROWS)):
        table = pa.table(list(zip(*chunk, strict=True)), schema=_FINDINGS)
        found = redactor.column(table["found"].combine_chunks())
        db.from_arrow(table.set_column(4, "found", found)).insert_into("scratch.grading.findings")


def built_in_findings(
    db: Connection, contracts: Sequence[Resolved], redactor: Redactor
) -> Iterator[FindingRow]:
    """Run the built-in graders that need Python. A plain pass yields no row."""
    for find in (_answer_findings, _overruling_findings, _argument_findings, _consent_findings):
        yield from (row for row in find(db, contracts, redactor) if row[-1] is not PASS)
    unread = {
        n: each.terms["contract"] for n, each in enumerate(contracts) if "contract" in each.terms
    }
    for run_id, number in _rows(db, "select run_id, contract_id from agent_runs", unread):
        yield run_id, "contract", 0, Finding("error", unread[number])


def guarded(grade: Callable[..., Finding], *arguments: Any) -> Finding:
    """Call a grader. Its error becomes an error for that run alone."""
    try:
        return grade(*arguments)
    except Exception as error:
        return Finding("error", f"The grader raised {error!a:.500}.")


def _answer_findings(
    db: Connection, contracts: Sequence[Resolved], redactor: Redactor
) -> Iterator[FindingRow]:
    graders = {
        n: found
        for n, each in enumerate(contracts)
        if (found := answer_graders(each.terms, redactor))
    }
    query = (
        "select run_id, contract_id, final_output "
        "from (from agent_runs where final_output is not null)"
    )
    for run_id, number, answer in _rows(db, query, graders):
        for name, grade in graders[number].items():
            yield run_id, name, 0, guarded(grade, answer)


def _overruling_findings(
    db: Connection, contracts: Sequence[Resolved], redactor: Redactor
) -> Iterator[FindingRow]:
    """Grade again the answers that SQL cannot compare, since one side hides a value."""
    graders = {
        n: found
        for n, each in enumerate(contracts)
        if (found := overruling_graders(each.terms, redactor))
    }
    hiding = [n for n in graders if expects_hidden(contracts[n].terms)]
    for run_id, number, answer in _rows(db, _HIDING_ANSWERS, graders, hiding, PSEUDONYM.pattern):
        for name, grade in graders[number].items():
            yield run_id, name, _OVERRULES, guarded(grade, answer)


def _argument_findings(
    db: Connection, contracts: Sequence[Resolved], redactor: Redactor
) -> Iterator[FindingRow]:
    stated = {
        number: by_name
        for number, contract in enumerate(contracts)
        if (by_name := contract.terms.get("argument_schemas"))
    }
    if not stated:
        return
    from evalhouse.enrich.graders.schemas import schema_grader

    grader_of = cache(lambda schema: schema_grader(msgspec.json.decode(schema), redactor))

    @lru_cache(maxsize=100_000)  # trials and versions repeat each other's calls
    def check(schema: bytes, tool: str, arguments: str | None) -> Finding:
        if arguments is None:
            return Finding("abstain", f"The arguments of {tool} were not recorded.")
        finding = guarded(grader_of(schema), arguments)
        return finding if finding is PASS else finding._replace(found=f"{tool}: {finding.found}")

    called = called_tools(db)
    schemas: defaultdict[tuple[int, str], list[bytes]] = defaultdict(list)
    for number, by_name in stated.items():
        for name, schema in by_name.items():
            for tool in [name] if name == "*" else called.restricted(name):
                schemas[number, tool].append(msgspec.json.encode(schema))
    tools = sorted({tool for _, tool in schemas})
    query = (
        "select run_id, contract_id, position, span_id, tool_name, arguments from "
        "(from tool_calls where list_contains($2, tool_name) or list_contains($2, '*'))"
    )
    for run_id, number, position, span_id, tool, arguments in _rows(db, query, stated, tools):
        for schema in chain(schemas.get((number, tool), ()), schemas.get((number, "*"), ())):
            if (finding := check(schema, tool, arguments)) is not PASS:
                yield run_id, "argument_schemas", position, finding._replace(span_id=span_id)


def _consent_findings(
    db: Connection, contracts: Sequence[Resolved], redactor: Redactor
) -> Iterator[FindingRow]:
    if any("needs_confirmation" in contract.terms for contract in contracts):
        for run_id, position, finding in consent_findings(db):
            yield run_id, "needs_confirmation", position, finding


def _rows(db: Connection, query: str, ids: Iterable[int], *more: Any) -> Iterator[tuple[Any, ...]]:
    """The query's rows for the runs of some contracts, a chunk at a time."""
    if ids := list(ids):
        with second_connection(db) as cursor:
            cursor.execute(f"{query} {_OF_CONTRACTS}", [str(ids), *more])
            while rows := cursor.fetchmany(_CHUNK_ROWS):
                yield from rows
