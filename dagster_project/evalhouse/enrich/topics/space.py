"""The topics found so far, as the raw tables keep them. New requests move no centre."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from evalhouse.core.config.topics import MOST_TOPICS, Topics
from evalhouse.core.storage.connections import Connection
from evalhouse.enrich.topics.clustering import (
    Centre,
    centres_of,
    find_centres,
    nearest,
    usual_count,
)
from evalhouse.enrich.topics.embedding import Embed, by_letters, by_model, weights_of

_LEAST_SHARE_LEFT = 0.03
_AT_ONCE = 10_000


class Space:
    """The stored centres of one setting of `topics`, and the way from a text to the nearest."""

    def __init__(self, db: Connection, topics: Topics, root: Path) -> None:
        self._db, self._topics, self._root = db, topics, root
        rows = self._stored("topic_centres").sort_by("topic")
        self._last_number: int = len(rows)
        self._centres = {
            topic.as_py(): Centre(vector.values.to_numpy(), floor.as_py())
            for topic, vector, floor in zip(*rows.columns[1:], strict=True)
            if vector.is_valid
        }

    def topics_of(self, texts: Sequence[str]) -> list[int]:
        """Each text's topic, or 0 if it is near none."""
        if not self._centres:
            return [0] * len(texts)
        numbers, centres = [0, *self._centres], list(self._centres.values())
        parts = (texts[start : start + _AT_ONCE] for start in range(0, len(texts), _AT_ONCE))
        return [numbers[each] for part in parts for each in nearest(self._embed(part), centres)]

    def grow(self, left: Sequence[str], placed: int) -> bool:
        """Add topics for the recent requests that have none. Returns whether it did.

        They must be enough, and more than the stragglers that any clustering leaves.

        Args:
            placed: How many recent requests do have one. New topics get about their topics' size.
        """
        known = len(self._centres)
        fewest = self._topics.fewest_requests(is_first=not known)
        if len(left) < max(fewest, _LEAST_SHARE_LEFT * (len(left) + placed)):
            return False
        count = usual_count(len(left))
        if known:
            count = min(count, math.ceil(known * len(left) / (placed or 1)), MOST_TOPICS - known)
        else:
            count = self._topics.count or count
        if not count:
            return False
        if not (self._topics.model or self._stored("topic_weights")):
            self._store("topic_weights", weights=[weights_of(left)])
        found = dict(enumerate(find_centres(self._embed(left), count), self._last_number + 1))
        self._last_number += len(found)
        self._save(found)
        return bool(found)

    def keep_only(self, requests: Mapping[int, Sequence[str]], *, refits: bool) -> None:
        """Forget the centres of the topics that have no request left. Their numbers stay taken.

        Args:
            refits: Whether to compute the other centres anew, from these requests alone.
        """
        kept = {topic: each for topic, each in self._centres.items() if requests.get(topic)}
        if refits and kept:
            pairs = [(topic, text) for topic in kept for text in requests[topic]]
            labels, texts = zip(*pairs, strict=True)
            kept = centres_of(self._embed(texts), np.array(labels))
            self._save(kept)
        self._db.execute(
            "update raw.topic_centres set centre = null "
            "where setting = ? and not list_contains(?::integer[], topic)",
            [self._topics.setting, list(kept)],
        )
        self._centres = kept

    @cached_property
    def _embed(self) -> Embed:
        if self._topics.model:
            return by_model(self._topics.model, self._root)
        return by_letters(self._stored("topic_weights")["weights"][0].values.to_numpy())

    def _save(self, centres: Mapping[int, Centre]) -> None:
        if not centres:
            return
        self._db.begin()
        self._db.execute(
            "delete from raw.topic_centres where setting = ? and list_contains(?, topic)",
            [self._topics.setting, list(centres)],
        )
        self._store(
            "topic_centres",
            topic=list(centres),
            centre=[each.vector for each in centres.values()],
            floor=[each.floor for each in centres.values()],
        )
        self._db.commit()
        self._centres |= centres

    def _stored(self, table: str) -> pa.Table:
        query = f"from raw.{table} where setting = ?"
        return self._db.sql(query, params=[self._topics.setting]).to_arrow_table()

    def _store(self, table: str, **columns: Any) -> None:
        self._db.register("new_rows", pa.table(columns))
        insert = f"insert into raw.{table} by name select *, ? as setting from new_rows"
        self._db.execute(insert, [self._topics.setting])
        self._db.unregister("new_rows")
