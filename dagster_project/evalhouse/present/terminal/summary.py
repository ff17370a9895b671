"""What a user should know about the published warehouse, and what to run next."""

import shlex

from evalhouse.analyse.notices.notice import Level, read_notices
from evalhouse.core.storage.connections import Connection
from evalhouse.core.text import counted
from evalhouse.core.versions import ordered_versions

_MOST_EXAMPLES = 5


def contents(db: Connection) -> str:
    [(runs, versions, tasks)] = db.execute(
        "select count(*), count(distinct agent_version), count(distinct task_id) from agent_runs"
    ).fetchall()
    return f"{counted(runs, 'run')} of {counted(versions, 'version')} on {counted(tasks, 'task')}"


def notices(db: Connection, *, has_built: bool = True) -> list[str]:
    """The stored notices as paragraphs. What a build did is left out unless it has just run."""
    return [
        notice.as_text(_MOST_EXAMPLES)
        for notice in read_notices(db)
        if has_built or notice.level is not Level.ACTIVITY
    ]


def next_step(db: Connection) -> str:
    versions = [each for each in ordered_versions(db) if each != "unknown"]
    if len(versions) > 1:
        return f"evalhouse gate {shlex.quote(versions[-1])}"
    if db.execute("select 1 from agent_runs limit 1").fetchall():
        return "evalhouse sql \"from eval_aggregates where cohort = 'all'\""
    return "put trace files in inbox/traces/, then run evalhouse build"
