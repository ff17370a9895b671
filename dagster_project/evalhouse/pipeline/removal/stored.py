"""Brings what is already stored in line with erasures and with today's redaction rules."""

import hashlib

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from evalhouse.analyse.gates.log import Log
from evalhouse.core.config.privacy import Privacy
from evalhouse.core.storage.connections import Connection, bar_going_back, delete_derived, open_raw
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.redaction import redactor_of
from evalhouse.ingest.redaction.redactor import OWN_JSON, RULES_VERSION
from evalhouse.ingest.schemas import MESSAGES, RECORD_TABLES, is_text
from evalhouse.ingest.tombstones import Named, erase_runs
from evalhouse.pipeline.removal import purge

_ROWS_AT_ONCE = 20_000
_TEXT = pa.large_string()
_TEXT_COLUMNS = (
    *(
        (table.name, field.name, field.type)
        for table in (MESSAGES, *RECORD_TABLES)
        for field in table.schema
        if is_text(field)
    ),
    ("rejections", "reason", _TEXT),
    ("judge_requests", "obstacle", _TEXT),
    ("judge_replies", "error", _TEXT),
    ("judge_replies", "verdicts", OWN_JSON),
    ("kept_runs", "naming_input", _TEXT),
    ("kept_grades", "reason", _TEXT),
)
# It decides which judge's score every other run shows.
_ORDER_OF_JUDGES = """
with judges as (
    select
        [criterion, judge_version, if('' in (criterion, judge_version), path, '')] as name,
        coalesce(judged_at, loaded_at) as judged_at,
    from judgments
    inner join files using (file_id)
    where other_run_id is null
    union all
    select criteria || [judge_version], requested_at from judge_requests where other_run_id = ''
)

select name, dense_rank() over (order by min(judged_at)) from judges group by name order by all
"""


def enforce_privacy(workspace: Workspace) -> Named | None:
    """Erase the requested runs, and redact again under new rules. A change announces a purge.

    Returns what the erased rows named, if any were to be erased.
    """
    rules = msgspec.json.encode([RULES_VERSION, workspace.config.privacy])
    version = hashlib.sha256(workspace.key + rules).hexdigest()
    with open_raw(workspace) as db:
        erased = _erase(db, workspace) if purge.requested_hashes(workspace) else None
        if (applied := db.execute("from redaction").fetchall()) != [(version,)]:
            if applied or workspace.config.privacy != Privacy():
                for table, column, kind in _TEXT_COLUMNS:
                    _redact_column(db, workspace, table, column, kind)
                if not workspace.shard:
                    _redact_decisions(workspace)
            db.execute("create or replace table redaction as select ? as rules_version", [version])
    return erased


def _erase(db: Connection, workspace: Workspace) -> Named:
    bar_going_back(workspace)  # the ids are gone after this, and must not be noted anywhere
    order = db.execute(_ORDER_OF_JUDGES).fetchall()
    named = erase_runs(db, purge.requested_hashes(workspace))
    if db.execute(_ORDER_OF_JUDGES).fetchall() != order:
        delete_derived(workspace)
    return named


def _redact_column(
    db: Connection, workspace: Workspace, table: str, column: str, kind: pa.DataType
) -> None:
    """Redact stored text. Digests stay as they are, so a file read again adds nothing."""
    as_json = "::json" if kind == OWN_JSON else ""
    db.execute("create or replace temp table changes (place bigint, redacted varchar)")
    with db.cursor() as reading:
        stored = reading.sql(
            f"select rowid as place, {column}{as_json}::varchar as text "
            f"from {table} where text is not null"
        )
        batches: pa.RecordBatchReader = stored.to_arrow_reader(_ROWS_AT_ONCE)
        for rows in batches:
            texts = rows["text"].cast(_TEXT)
            redacted = redactor_of(workspace).column(texts.cast(kind)).cast(_TEXT)
            places = pa.table({"place": rows["place"], "redacted": redacted})
            db.register("changed", places.filter(pc.not_equal(redacted, texts)))
            db.execute("insert into changes from changed")
    if db.execute("from changes limit 1").fetchall():
        purge.announce(workspace)
        delete_derived(workspace)
        db.execute(
            f"update {table} set {column} = redacted{as_json} from changes "
            f"where {table}.rowid = place"
        )


def _redact_decisions(workspace: Workspace) -> None:
    log, redact = Log(workspace.decisions), redactor_of(workspace).text
    with log.writing():
        entries = [
            replace(e, reason=redact(e.reason), decided_by=e.decided_by and redact(e.decided_by))
            for e in log.entries
        ]
        if entries != log.entries:
            purge.announce(workspace)
            log.rewrite(entries)
