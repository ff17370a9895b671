"""Gives runs their topics, once each, and adds those to `run_cohorts`."""

from typing import TYPE_CHECKING

import pyarrow as pa

from evalhouse.core.config.privacy import EXPIRED
from evalhouse.core.config.topics import TOPIC, Topics
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.storage.changes import CHANGED_RUNS, add_to_batch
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
REQUESTS = f"""
select
    run_id,
    origin,
    started_at,
    first_value(run_id) over conversation as first_run_id,
    first_value({request_text("input")}) over conversation as request,
from agent_runs
window conversation as (
    partition by tenant, coalesce(if(origin = 'production', 'of ' || conversation_id, null), run_id)
    order by started_at, run_id
)
"""
"""The query for each run's request."""

_PLACED = "(from raw.run_topics where setting = $setting)"
_UNPLACED = f"""
select
    any_value(request) as request,
    any_value(origin) = 'production' as is_production,
    list(run_id) as run_ids,
from ({REQUESTS})
anti join {_PLACED} using (run_id)
where request is not null
group by first_run_id
order by md5(first_run_id)
"""
_STORE = """
insert into raw.run_topics by name
select unnest(run_ids) as run_id, topic, $setting as setting from new_topics where topic > 0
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
    space, rows = (
        open_space(db, workspace, topics),
        db.sql(_UNPLACED, params=setting).to_arrow_table(),
    )
    requests, is_production = rows["request"].to_pylist(), rows["is_production"].to_pylist()
    found = space.topics_of(requests)
    left = [place for place, topic in enumerate(found) if not topic]
    if space.grow([requests[place] for place in left if is_production[place]]):
        for place, topic in zip(left, space.topics_of([requests[n] for n in left]), strict=True):
            found[place] = topic
    db.register("new_topics", rows.append_column("topic", pa.array(found, pa.int32())))
    [(count,)] = db.execute(_STORE, setting).fetchall()
    db.unregister("new_topics")
    with temporary(db, "unlisted_topics", _UNLISTED, **setting):
        add_to_batch(db, "from unlisted_topics")
        db.execute("insert into run_cohorts by name from unlisted_topics")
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
