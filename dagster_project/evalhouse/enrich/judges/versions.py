"""Tells dbt which judge versions the config asks for, and notices when they change."""

from collections.abc import Iterable

import pyarrow as pa

from evalhouse.core.config import Config
from evalhouse.core.storage.changes import add_to_batch
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import create_internal_table, described, replace_table

_CONFIGURED = pa.schema({"judge_version": pa.string(), "priority": pa.int32()})
_JUDGES_IN_USE = described(
    "One row per judge version that had been called, or was configured, at the last build.",
    judge_version=(pa.string(), "The version."),
    is_configured=(pa.bool_(), "True on the row for the config, false on the row for its calls."),
)
_IN_USE = """
select judge_version, false as is_configured
from raw.judge_requests
where other_run_id = '' and len(criteria) > 0
union
select judge_version, true from scratch.main.configured_judges
"""

# Records show one version's score for each criterion. Another may take its place when a version
# is first called, leaves the config, or is first imported beside one that is called.
_MAY_SHOW_ANOTHER_VERSION = f"""
with imported as not materialized (
    select
        nullif(criterion, '') as criterion,
        nullif(judge_version, '') as judge_version,
        file_id > after_file_id as is_new,
    from raw.judgments, scratch.settings.build
    where other_run_id is null
)

select
    exists (from ({_IN_USE} except from internal.judges_in_use) where not is_configured)
    or exists (from (from internal.judges_in_use except ({_IN_USE})) where is_configured)
    or (
        exists (from raw.judge_requests)
        and exists (
            from (from imported where is_new)
            anti join (select distinct * from imported where not is_new)
                using (criterion, judge_version)
        )
    )
from scratch.settings.build
where after_file_id > 0
"""
_JUDGED_RUNS = "select run_id from raw.judge_requests union select run_id from raw.judgments"

_UNANSWERED = """
from raw.judge_requests
semi join scratch.main.configured_judges using (judge_version)
semi join agent_runs using (run_id)
anti join (from raw.judge_replies where not is_outage) using (request_key)
where request_key is not null
limit 1
"""


def is_owed_replies(db: Connection) -> bool:
    """Whether the configured judge was down, or was given up, before it had answered all calls."""
    return bool(db.execute(_UNANSWERED).fetchall())


def declare_versions(db: Connection, config: Config, called: Iterable[str]) -> None:
    """Write `configured_judges`, in order of preference: `judge.version`, then those called.

    If records may now show another version's scores, every judged run joins the batch.
    """
    named = [config.judge.version] if config.judge and config.judge.version else []
    versions = list(dict.fromkeys([*named, *called]))
    rows = pa.table([versions, range(len(versions))], schema=_CONFIGURED)
    replace_table(db, "scratch.main.configured_judges", rows)
    create_internal_table(db, "judges_in_use", _JUDGES_IN_USE)
    if db.execute(_MAY_SHOW_ANOTHER_VERSION).fetchall() == [(True,)]:
        add_to_batch(db, _JUDGED_RUNS)
    db.execute(f"delete from internal.judges_in_use; insert into internal.judges_in_use {_IN_USE}")
