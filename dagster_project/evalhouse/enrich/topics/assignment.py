"""Gives runs their topics, once each, and adds those to `run_cohorts`."""

from typing import TYPE_CHECKING

import pyarrow as pa

from evalhouse.core.config.privacy import EXPIRED
from evalhouse.core.config.topics import TOPIC, Topics
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.storage.changes import CHANGED_RUNS, keep_in_batch
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import temporary
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.redaction.redactor import PSEUDONYM

if TYPE_CHECKING:
    from evalhouse.enrich.topics.space import Space


def request_text(column: str) -> str:
    """SQL for what is read of a request: its start, without pseudonyms. Null if that is nothing."""
    words = f"regexp_replace(left({column}, 1000), '{PSEUDONYM.pattern}', '', 'g')"
    return f"nullif(nullif(trim({words}), ''), '{EXPIRED}')"


# A reply such as "yes" has no topic of its own, so a conversation goes by its first message.
FIRST_RUNS = """
select run_id, origin, started_at, first_value(run_id) over conversation as first_run_id
from agent_runs
window conversation as (
    partition by tenant, coalesce(if(origin = 'production', 'of ' || conversation_id, null), run_id)
    order by started_at, run_id
)
"""
"""The query for the run that holds each run's request."""
HAS_INPUT = f"run_id in (select run_id from agent_runs where input != '{EXPIRED}')"

_PLACED = "(from raw.run_topics where setting = $setting)"
_REQUESTS = f"""
select run_id, {request_text("input")} as request
from agent_runs
where run_id in ({{runs}}) and request is not null
"""
_UNPLACED = f"""
select first_run_id from first_runs
where first_run_id not in (select run_id from {_PLACED})
"""
_UNPLACED_IN_BATCH = f"{_UNPLACED} and run_id in (select run_id from {CHANGED_RUNS})"
_NEWEST = f"""
select run_id from first_runs
where run_id = first_run_id and origin = 'production' and {HAS_INPUT}
order by started_at desc, md5(run_id)
limit 10000
"""
_RECENT = f"""
select request, run_id in (select run_id from {_PLACED})
from ({_REQUESTS.replace("{runs}", _NEWEST)})
order by md5(run_id)
"""
_STORE = "insert into raw.run_topics select $setting, run_id, topic from new_topics where topic > 0"
_FOLLOW = f"""
insert into raw.run_topics
select setting, later.run_id, topic
from (from first_runs anti join {_PLACED} using (run_id)) as later
inner join {_PLACED} as placed on first_run_id = placed.run_id
"""
_UNLISTED = f"""
select run_id, '{TOPIC}' as cohort, topic::varchar as cohort_value
from {_PLACED}
semi join agent_runs using (run_id)
anti join (from run_cohorts where cohort = '{TOPIC}') using (run_id)
"""
_OWN_COHORT = f"""
from run_cohorts
semi join {CHANGED_RUNS} using (run_id)
anti join {_PLACED} as placed
    on run_cohorts.run_id = placed.run_id and cohort_value = topic::varchar
where cohort = '{TOPIC}'
limit 1
"""


def assign_topics(db: Connection, workspace: Workspace) -> int:
    """Place the runs that have no topic yet, if the config asks for topics. Returns how many."""
    if (topics := workspace.config.topics) is None:
        return 0
    setting = {"setting": topics.setting}
    if db.execute(_OWN_COHORT, setting).fetchall():
        raise EvalhouseError(
            f"evalhouse.yml: `topics` makes the cohort '{TOPIC}', and your runs or tasks have one "
            "of that name already. Remove `topics`, or rename yours."
        )
    space = open_space(db, workspace, topics)
    with temporary(db, "first_runs", FIRST_RUNS):
        count = _place(db, space, _UNPLACED_IN_BATCH, setting)
        recent = db.execute(_RECENT, setting).fetchall()
        left = [request for request, is_placed in recent if not is_placed]
        if space.grow(left, len(recent) - len(left)):
            count += _place(db, space, _UNPLACED, setting)
        count += db.execute(_FOLLOW, setting).fetchall()[0][0]
    with temporary(db, "unlisted_topics", _UNLISTED, **setting):
        keep_in_batch(db, f"from unlisted_topics anti join {CHANGED_RUNS} using (run_id)")
        db.execute("insert into run_cohorts by name from unlisted_topics")
    return int(count)


def _place(db: Connection, space: "Space", runs: str, setting: dict[str, str]) -> int:
    """Store the topic of each of these runs that is near one. Returns how many are."""
    rows = db.sql(_REQUESTS.replace("{runs}", runs), params=setting).to_arrow_table()
    found = pa.array(space.topics_of(rows["request"].to_pylist()), pa.int32())
    db.register("new_topics", rows.append_column("topic", found))
    [(count,)] = db.execute(_STORE, setting).fetchall()
    db.unregister("new_topics")
    return int(count)


def open_space(db: Connection, workspace: Workspace, topics: Topics) -> "Space":
    try:
        from evalhouse.enrich.topics.space import Space
    except ImportError:
        raise EvalhouseError(
            "`topics` in evalhouse.yml needs the extra `topics`. Install it with: "
            "pip install 'evalhouse[topics]'"
        ) from None
    return Space(db, topics, workspace.root)
