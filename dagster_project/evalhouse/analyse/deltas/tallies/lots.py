"""Divides a version's production runs into lots: whole conversations, by the day they began.

A lot's id is a hash of its runs. So a period that holds all of a lot finds the same tally, and a
lot that gains or loses a run is another.
"""

from collections.abc import Collection
from datetime import datetime

import numpy as np

from evalhouse.analyse.pairing.selection import IS_SETTLED
from evalhouse.analyse.periods.period import DAY, RUN_TIME, Period
from evalhouse.core.arrays import Ints, Mask
from evalhouse.core.numbering import number_values
from evalhouse.core.storage.connections import Connection

LOT_RUNS = 100_000
"""A lot ends with the day on which it reaches this size. Two lots' worth make a version long."""

_LONG = """
select agent_version
from eval_records
where origin = 'production' and list_contains($versions::varchar[], agent_version)
group by agent_version
having count(*) >= $least
order by agent_version
"""
_RUNS = f"""
select
    rowid as place,
    hash(run_id) as mark,
    if(conversation_id is null, 0, hash(conversation_id) >> 1)::bigint as conversation,
    {RUN_TIME} as time,
    {IS_SETTLED} as is_settled,
from eval_records
where origin = 'production' and agent_version = $version
"""
_TOUCHED = """
select rowid as place
from eval_records
semi join (from {touched} where origin = 'production' and agent_version = $version) using (run_id)
"""


def long_versions(db: Connection, versions: Collection[str]) -> list[str]:
    asked = {"versions": list(versions), "least": 2 * LOT_RUNS}
    return [version for (version,) in db.execute(_LONG, asked).fetchall()]


class Lots:
    """The lots of one version, whole and within periods.

    Attributes:
        touched: The ids of the lots that `chosen` has met with a run of the table `touched`.
    """

    def __init__(
        self, db: Connection, version: str, settled_before: datetime, touched: str | None
    ) -> None:
        asked = {"version": version}
        runs = db.execute(_RUNS, asked | {"settled_before": settled_before}).fetchnumpy()
        self._places: Ints = np.asarray(runs["place"])
        self._marks = np.asarray(runs["mark"])
        self._times, self._is_settled = np.asarray(runs["time"]), np.asarray(runs["is_settled"])
        days = np.nan_to_num(self._times // DAY).astype(np.intp)
        if len(talking := np.flatnonzero(runs["conversation"])):
            conversations = number_values(np.asarray(runs["conversation"])[talking])
            firsts = np.full(conversations.max() + 1, days.max())
            np.minimum.at(firsts, conversations, days[talking])
            days[talking] = firsts[conversations]
        sizes = np.bincount(days)
        self._lots: Ints = ((np.cumsum(sizes) - sizes) // LOT_RUNS)[days]
        self._is_touched = np.zeros(len(days), dtype=bool)
        if touched:
            places = db.execute(_TOUCHED.format(touched=touched), asked).fetchnumpy()["place"]
            self._is_touched = np.isin(self._places, np.asarray(places))
        self._found: dict[str, tuple[int, Mask]] = {}
        self.touched: set[str] = set()

    def chosen(self, period: Period | None) -> list[str]:
        """The ids of the lots of all runs, or of the settled runs in a period."""
        is_chosen = np.ones(len(self._lots), dtype=bool)
        if period is not None:
            is_chosen = period.holds(self._times) & self._is_settled
        lots = self._lots[is_chosen]
        sizes = np.bincount(lots)
        marks = np.zeros(len(sizes), dtype=np.uint64)
        np.add.at(marks, lots, self._marks[is_chosen])
        ids = {int(lot): f"{sizes[lot]}-{marks[lot]:x}" for lot in np.flatnonzero(sizes)}
        self._found |= {name: (lot, is_chosen) for lot, name in ids.items()}
        self.touched.update(ids[lot] for lot in np.unique(lots[self._is_touched[is_chosen]]))
        return list(ids.values())

    def rows(self, lot_id: str) -> Ints:
        """Where the runs of a lot that was chosen lie in `eval_records`."""
        lot, is_chosen = self._found[lot_id]
        return np.compress(is_chosen & (self._lots == lot), self._places)
