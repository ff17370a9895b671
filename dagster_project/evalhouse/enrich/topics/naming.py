"""The table `topics`. Every build names them from the requests still stored, and keeps no name."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence

import pyarrow as pa

from evalhouse.core.config.topics import TOPIC
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import COUNT, TEXT, described, replace_table
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.topics.assignment import FIRST_RUNS, HAS_INPUT, open_space, request_text

TABLE = "topics"
_SCHEMA = described(
    "One row per topic of users' requests in production.",
    topic=(TEXT, "Its number, which is the value of the cohort `topic`."),
    name=(TEXT, "The words that set its requests apart. Null once their text has expired."),
    runs=(COUNT, "Its production runs."),
    tasks=(COUNT, "The suite's current tasks whose input is of this topic."),
    example_run_id=(TEXT, "Its first run."),
)
_WORD = re.compile(r"[^\W\d_]{3,24}")
_WORDS_IN_NAME, _FEWEST_USES = 3, 3
_RAW_TABLES = ("topic_weights", "topic_centres", "run_topics")

# The oldest requests give the name, so that it does not change as more arrive.
_TOPICS = f"""
with topics as (
    select
        cohort_value::integer as topic,
        count(*) as runs,
        arg_min(run_id, (started_at, run_id)) as example_run_id,
        arg_min(run_id, (started_at, run_id), 200)
            filter (run_id = first_run_id and {HAS_INPUT}) as oldest,
    from ({FIRST_RUNS})
    inner join (from run_cohorts where cohort = '{TOPIC}') using (run_id)
    where origin = 'production'
    group by topic
),

requests as (
    select topic, list(coalesce({request_text("input")}, '') order by run_id) as requests
    from agent_runs
    inner join (select topic, unnest(oldest) as run_id from topics) using (run_id)
    group by topic
)

select topic, runs, example_run_id, coalesce(requests, [])
from topics
left join requests using (topic)
order by topic
"""
_TASKS = f"""
select {request_text("coalesce(input, goal)")} as text
from tasks
where not is_retired and text is not null
"""


def write_topics(db: Connection, workspace: Workspace, *, is_purge: bool, is_erasure: bool) -> int:
    """Write the table, which is empty unless the config asks for topics. Returns its rows.

    Args:
        is_purge: Whether this build removes text. Centres with no request left then go, and so
            does all that was kept for other settings.
        is_erasure: Whether it erases runs. The centres are then computed anew without them.
    """
    rows, topics = [], workspace.config.topics
    for table in _RAW_TABLES if is_purge else ():
        delete = f"delete from raw.{table} where setting is distinct from ?"
        db.execute(delete, [topics.setting if topics else None])
    if topics:
        found, space = db.execute(_TOPICS).fetchall(), open_space(db, workspace, topics)
        requests = {topic: texts for topic, *_, texts in found}
        if is_purge:
            space.keep_only(requests, refits=is_erasure)
        tasks = Counter(space.topics_of([text for (text,) in db.execute(_TASKS).fetchall()]))
        names = names_of(requests)
        rows = [(str(each), names[each], runs, tasks[each], run) for each, runs, run, _ in found]
    records = [dict(zip(_SCHEMA.names, row, strict=True)) for row in rows]
    replace_table(db, TABLE, pa.Table.from_pylist(records, _SCHEMA))
    return len(rows)


def names_of(requests: Mapping[int, Sequence[str]]) -> dict[int, str | None]:
    """For each topic, the words that are common in its requests and rare in all the others.

    A word must be in three requests, so that what one request alone says is in no name.
    """
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    uses = {
        topic: Counter(word for text in texts for word in set(_WORD.findall(text.lower())))
        for topic, texts in requests.items()
    }
    everywhere, total = sum(uses.values(), Counter[str]()), sum(map(len, requests.values()))

    def name(own: Counter[str]) -> str | None:
        words = [w for w in own if own[w] >= _FEWEST_USES and w not in ENGLISH_STOP_WORDS]
        words.sort(key=lambda word: (-own[word] * math.log(1 + total / everywhere[word]), word))
        return ", ".join(words[:_WORDS_IN_NAME]) or None

    return {topic: name(own) for topic, own in uses.items()}
