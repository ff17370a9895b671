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
from evalhouse.enrich.topics.assignment import REQUESTS, open_space, request_text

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

# The oldest requests give the name, so that it does not change as more arrive.
_TOPICS = f"""
select
    cohort_value,
    count(*),
    arg_min(run_id, (started_at, run_id)),
    arg_min(request, (started_at, run_id), 200)
        filter (run_id = first_run_id and request is not null),
from ({REQUESTS})
inner join (from run_cohorts where cohort = '{TOPIC}') using (run_id)
where origin = 'production'
group by cohort_value
order by cohort_value::integer
"""
_TASKS = f"""
select {request_text("input")} as text from tasks where not is_retired and text is not null
"""


def write_topics(db: Connection, workspace: Workspace) -> int:
    """Write the table, which is empty unless the config asks for topics. Returns its rows."""
    rows = []
    if topics := workspace.config.topics:
        found = db.execute(_TOPICS).fetchall()
        inputs = [text for (text,) in db.execute(_TASKS).fetchall()]
        tasks = Counter(map(str, open_space(db, workspace, topics).topics_of(inputs)))
        names = names_of({topic: requests or [] for topic, *_, requests in found})
        rows = [(topic, names[topic], runs, tasks[topic], first) for topic, runs, first, _ in found]
    records = [dict(zip(_SCHEMA.names, row, strict=True)) for row in rows]
    replace_table(db, TABLE, pa.Table.from_pylist(records, _SCHEMA))
    return len(rows)


def names_of(requests: Mapping[str, Sequence[str]]) -> dict[str, str | None]:
    """For each topic, the words that are common in its requests and rare in all the others.

    A word must be in three requests, so that no name is one user's alone.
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
