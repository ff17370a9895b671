"""How a build's judging went. It waits in a scratch table until the build words its notices."""

from dataclasses import dataclass

import msgspec

from evalhouse.core.storage.connections import Connection

_TABLE = "scratch.main.judge_outcome"


@dataclass(frozen=True)
class Sample:
    """The budget covers only `sampled` of the `runs` that these criteria apply to."""

    criteria: tuple[str, ...]
    sampled: int
    runs: int


@dataclass(frozen=True)
class Limits:
    """What the judging leaves out, or cannot be relied on for.

    Attributes:
        unpaired_tasks: The tasks whose pairs the budget does not cover.
        lacks_pairs: Pairwise judging is asked for, but one of the versions has no suite runs.
        own_model: The judge's model, if the agent uses it too.
    """

    samples: tuple[Sample, ...] = ()
    unpaired_tasks: int = 0
    lacks_pairs: bool = False
    own_model: str | None = None


@dataclass(frozen=True)
class Outcome:
    """The calls that were made. `stopped_by` is the redacted error that ended them early."""

    model: str | None
    calls: int
    failed_calls: int
    cost_usd: float | None
    stopped_by: str | None
    limits: Limits


def write_outcome(db: Connection, outcome: Outcome) -> None:
    encoded = msgspec.json.encode(outcome)
    db.execute(f"create or replace table {_TABLE} as select ? as outcome", [encoded])


def read_outcome(db: Connection) -> Outcome:
    [(encoded,)] = db.execute(f"from {_TABLE}").fetchall()
    return msgspec.json.decode(encoded, type=Outcome)
