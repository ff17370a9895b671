"""Brings what is already stored in line with erasures and with today's redaction rules."""

import hashlib

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from evalhouse.analyse.gates.log import Log
from evalhouse.core.config.privacy import Privacy
from evalhouse.core.storage.connections import Connection, delete_derived, open_raw
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.redaction import redactor_of
from evalhouse.ingest.redaction.redactor import OWN_JSON, RULES_VERSION
from evalhouse.ingest.schemas import MESSAGES, RECORD_TABLES, is_text
from evalhouse.ingest.tombstones import erase_runs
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


def enforce_privacy(workspace: Workspace) -> None:
    """Erase the requested runs, and redact again under new rules. A change announces a purge."""
    rules = msgspec.json.encode([RULES_VERSION, workspace.config.privacy])
    version = hashlib.sha256(workspace.key + rules).hexdigest()
    with open_raw(workspace) as db:
        if run_hashes := purge.requested_hashes(workspace):
            erase_runs(db, run_hashes)
        if (applied := db.execute("from redaction").fetchall()) != [(version,)]:
            if applied or workspace.config.privacy != Privacy():
                for table, column, kind in _TEXT_COLUMNS:
                    _redact_column(db, workspace, table, column, kind)
                if not workspace.shard:
                    _redact_decisions(workspace)
            db.execute("create or replace table redaction as select ? as rules_version", [version])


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
