"""Runs every check at the end of a build, and stores what they find."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from evalhouse.analyse.notices import enrichment, inputs, keys, own, production, reading, runs
from evalhouse.analyse.notices.notice import Notice, read_notices, store_notices
from evalhouse.core.storage.connections import Connection
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.redaction import redactor_of

Check = Callable[[Connection, Workspace], Iterator[Notice]]
"""Its name is the `kind` of its notices, and its docstring says what holds when it passes."""

CHECKS: tuple[Check, ...] = (
    inputs.records_are_loaded,
    keys.fields_are_found,
    keys.keys_are_known,
    runs.runs_have_versions,
    runs.runs_are_sound,
    reading.traces_are_understood,
    reading.totals_agree,
    runs.runs_can_be_paired,
    inputs.input_is_present,
    inputs.input_is_fresh,
    inputs.rejections_are_usual,
    inputs.broken_traces_are_usual,
    inputs.records_match_runs,
    enrichment.judge_has_finished,
    enrichment.extractor_works,
    enrichment.topics_are_found,
    own.own_models_are_built,
    production.production_has_no_incident,
)


def write_notices(db: Connection, workspace: Workspace) -> list[Notice]:
    """Replace the table `notices`, and return its rows.

    Call it once old text has expired. Nothing is kept from the build before, so no notice
    outlives the data that it quotes.
    """
    notices = [each for check in CHECKS for each in _found_by(check, db, workspace)]
    store_notices(db, notices)
    return notices


def has_gone_stale(published: Connection, workspace: Workspace) -> bool:
    """Whether the clock alone has changed what there is to say since the last build."""
    check = inputs.input_is_fresh
    stored = [each for each in read_notices(published) if each.kind == check.__name__]
    return stored != _found_by(check, published, workspace)


def _found_by(check: Check, db: Connection, workspace: Workspace) -> list[Notice]:
    """The check's notices, redacted: they quote files' names and errors, as well as tables."""

    def redact(text: str) -> str:
        return redactor_of(workspace).text(text)

    return [
        replace(
            each,
            kind=check.__name__,
            message=redact(each.message),
            snippet=each.snippet and redact(each.snippet),
            examples=tuple(map(redact, each.examples)),
        )
        for each in check(db, workspace)
    ]
