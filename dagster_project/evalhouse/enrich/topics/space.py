"""The topics found so far, as the raw tables keep them. A centre never moves, so topics last."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from evalhouse.core.config.topics import Topics
from evalhouse.core.storage.connections import Connection
from evalhouse.enrich.topics.clustering import Centre, find_centres, nearest, usual_count
from evalhouse.enrich.topics.embedding import Embed, by_letters, by_model, weights_of

_FEWEST_REQUESTS, _MOST_REQUESTS = 50, 20_000
_MOST_TOPICS = 200
_AT_ONCE = 10_000


class Space:
    """The stored centres of one setting of `topics`, and the way from a text to the nearest."""

    def __init__(self, db: Connection, topics: Topics, root: Path) -> None:
        self._db, self._topics, self._root = db, topics, root
        rows = self._stored("topic_centres").sort_by("topic")
        self.centres = [
            Centre(vector.values.to_numpy(), floor)
            for vector, floor in zip(rows["centre"], rows["floor"].to_pylist(), strict=True)
        ]

    def topics_of(self, texts: Sequence[str]) -> list[int]:
        """Each text's topic, or 0 if it is near none."""
        if not self.centres:
            return [0] * len(texts)
        parts = (texts[start : start + _AT_ONCE] for start in range(0, len(texts), _AT_ONCE))
        return [int(each) for part in parts for each in nearest(self._embed(part), self.centres)]

    def grow(self, requests: Sequence[str]) -> bool:
        """Add topics for requests that have none, if they are enough. Returns whether it did.

        Args:
            requests: In random order, since only the first are used where there are many.
        """
        requests, known = requests[:_MOST_REQUESTS], len(self.centres)
        stated = None if known else self._topics.count
        count = min(stated or usual_count(len(requests)), _MOST_TOPICS - known)
        if not count or len(requests) < max(_FEWEST_REQUESTS, 10 * (stated or 0)):
            return False
        if not (self._topics.model or self._stored("topic_weights")):
            self._store("topic_weights", weights=[weights_of(requests)])
        if found := find_centres(self._embed(requests), count):
            self._store(
                "topic_centres",
                topic=range(known + 1, known + len(found) + 1),
                centre=[each.vector for each in found],
                floor=[each.floor for each in found],
            )
        self.centres += found
        return bool(found)

    @cached_property
    def _embed(self) -> Embed:
        if self._topics.model:
            return by_model(self._topics.model, self._root)
        return by_letters(self._stored("topic_weights")["weights"][0].values.to_numpy())

    def _stored(self, table: str) -> pa.Table:
        query = f"from raw.{table} where setting = ?"
        return self._db.sql(query, params=[self._topics.setting]).to_arrow_table()

    def _store(self, table: str, **columns: Any) -> None:
        self._db.register("new_rows", pa.table(columns))
        insert = f"insert into raw.{table} by name select *, ? as setting from new_rows"
        self._db.execute(insert, [self._topics.setting])
        self._db.unregister("new_rows")
