"""What a user should know about the published warehouse, and what to run next."""

import shlex

from evalhouse.analyse.notices.notice import Level, read_notices
from evalhouse.core.storage.connections import Connection
from evalhouse.core.text import counted
from evalhouse.core.workspace import Workspace

_MOST_EXAMPLES = 5


def contents(db: Connection) -> str:
    [(runs, versions, tasks)] = db.execute(
        "select count(*), count(distinct agent_version), count(distinct task_id) from eval_records"
    ).fetchall()
    return f"{counted(runs, 'run')} of {counted(versions, 'version')} on {counted(tasks, 'task')}"


def notices(db: Connection, *, has_built: bool = True) -> list[str]:
    """The stored notices as paragraphs. What a build did is left out unless it has just run."""
    return [
        notice.as_text(_MOST_EXAMPLES)
        for notice in read_notices(db)
        if has_built or notice.level is not Level.ACTIVITY
    ]


def last_word(db: Connection, workspace: Workspace) -> str:
    """The newest version's verdict, and what to run next."""
    from evalhouse.present.pages.verdict import chosen_pair, ruling_on
    from evalhouse.present.terminal.scorecard import headline

    if (pair := chosen_pair(db, workspace)) is None:
        return "Next: put trace files in inbox/traces/, then run evalhouse build"
    verdict = headline(ruling_on(db, workspace, *pair))
    return f"{verdict}. Next: evalhouse gate {shlex.quote(pair[1])}"
