"""The judge versions that the config asks for, as the rest of a build needs to know them."""

from collections.abc import Iterable

import pyarrow as pa

from evalhouse.core.config import Config
from evalhouse.core.storage.changes import mark_changed
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import replace_table

_CONFIGURED = pa.schema({"judge_version": pa.string(), "priority": pa.int32()})

# A first request makes a version known, and an import can bring a newer one.
_MAY_SHOW_ANOTHER_VERSION = """
select
    exists (
        select distinct judge_version from raw.judge_requests where other_run_id = ''
        except
        select judge_version from judge_versions
    )
    or exists (
        select judge_version from judge_versions where is_configured
        except
        select judge_version from scratch.main.configured_judges
    )
    or (
        exists (from raw.judge_requests)
        and exists (
            from raw.judgments
            anti join judge_versions using (criterion, judge_version)
            where other_run_id is null
                and file_id > (select after_file_id from scratch.settings.build)
        )
    )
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
    """`judge.version` comes before the versions that are called.

    When another version may come to be shown, all that the others judged is derived again.
    """
    named = [config.judge.version] if config.judge and config.judge.version else []
    versions = list(dict.fromkeys([*named, *called]))
    rows = pa.table([versions, range(len(versions))], schema=_CONFIGURED)
    replace_table(db, "scratch.main.configured_judges", rows)
    has_history = db.execute("from duckdb_tables() where table_name = 'judge_versions'").fetchall()
    if has_history and db.execute(_MAY_SHOW_ANOTHER_VERSION).fetchall()[0][0]:
        mark_changed(db, _JUDGED_RUNS)
