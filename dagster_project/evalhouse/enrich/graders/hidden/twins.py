"""Tells the graders in SQL which of the values that they compare are one value, spelt otherwise.

A pseudonym's twins are its clear value, and its pseudonyms of other kinds.
"""

from collections import defaultdict

import pyarrow as pa

from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import replace_table
from evalhouse.enrich.graders.assignment import RUN_CONTRACTS
from evalhouse.enrich.graders.hidden.values import digest_of
from evalhouse.ingest.redaction.redactor import PSEUDONYM, Redactor

_TWINS = pa.schema({"text": pa.string(), "twins": pa.list_(pa.string())})
_COMPARES = """
from scratch.grading.contracts
where len(argument_rules) > 0 or checks_citations or required_evidence is not null
limit 1
"""
_COMPARED = f"""
create or replace temp table compared_values as
with contracts as (from scratch.grading.contracts),

rules as (
    select contract_id, unnest(argument_rules, recursive := true) from contracts
),

runs as not materialized (
    select run_id, contract_id, has_tenant_scope, checks_citations, required_evidence
    from {RUN_CONTRACTS}
    inner join contracts using (contract_id)
),

citing_texts as (
    select run_id, text
    from (
        select run_id, final_output as text from agent_runs
        union all
        select run_id, result from tool_calls
        union all
        select run_id, output from trace_spans where kind = 'retrieval'
    )
    semi join (from runs where checks_citations) using (run_id)
),

compared as (
    select unnest(one_of)::json ->> '$' as text from rules
    union all
    select arguments ->> pointer
    from tool_calls
    inner join runs using (run_id)
    inner join rules using (contract_id)
    where tool in ('*', tool_name) and (one_of is not null or grader = 'tenant_scope')
    union all
    select tenant from agent_runs semi join (from runs where has_tenant_scope) using (run_id)
    union all
    select attributes ->> 'tenant'
    from trace_spans
    semi join (from runs where has_tenant_scope) using (run_id)
    where contains(attributes, '"tenant"')
    union all
    select unnest(required_evidence) from contracts
    union all
    select unnest(retrieved_doc_ids)
    from trace_spans
    semi join (from runs where checks_citations or required_evidence is not null) using (run_id)
    union all
    select unnest(regexp_extract_all(text, $pseudonym || '|[\\w+]([\\w@./-]*\\w)?'))
    from citing_texts
    semi join (from citing_texts where regexp_matches(text, $pseudonym)) using (run_id)
    union all
    select unnest(regexp_extract_all(text, '\\[([^\\s\\[\\],;]+)\\]', 1)) from citing_texts
)

select distinct text, regexp_full_match(text, $pseudonym) as is_hidden
from compared
where text != ''
"""


def store_twins(db: Connection, redactor: Redactor) -> None:
    """Write `scratch.grading.twins` for the batch, whose contracts are already assigned."""
    hidden, twins = defaultdict(list), defaultdict(set)
    if db.execute(_COMPARES).fetchall():
        db.execute(_COMPARED, {"pseudonym": PSEUDONYM.pattern})
        for (text,) in db.execute("select text from compared_values where is_hidden").fetchall():
            hidden[digest_of(text)].append(text)
    rows = db.execute("from compared_values").fetchall() if hidden else []
    for text, is_hidden in rows:
        for digest in [digest_of(text)] if is_hidden else redactor.digests(text):
            for pseudonym in set(hidden.get(digest, ())) - {text}:
                twins[text].add(pseudonym)
                twins[pseudonym].add(text)
    table = pa.table([list(twins), list(map(sorted, twins.values()))], schema=_TWINS)
    replace_table(db, "scratch.grading.twins", table)
