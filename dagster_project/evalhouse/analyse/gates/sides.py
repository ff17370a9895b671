"""Makes a side with fewer runs, more runs or other values."""

from itertools import compress
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from evalhouse.analyse.gates.evidence import Column, Side
from evalhouse.core.arrays import Floats, Mask

_BY_RUN = ("run_ids", "task_ids", "units", "trials", "is_named", "has_crashed")


def column_of(side: Side | None, metric: str) -> tuple[Floats, Mask]:
    """Each run's value of a stored metric, NaN if it has none, and whether one was attempted."""
    if side and (column := side.columns.get(metric)):
        return np.frombuffer(column.values, dtype="<f8"), np.frombuffer(column.is_attempted, bool)
    count = len(side.run_ids) if side else 0
    return np.full(count, np.nan), np.zeros(count, dtype=bool)


def times_of(side: Side | None) -> Floats:
    """When each production run started. NaN if it has no time."""
    if side and side.times:
        return np.frombuffer(side.times, dtype="<f8")
    return np.full(len(side.run_ids) if side else 0, np.nan)


def with_values(side: Side, metric: str, values: Floats) -> Side:
    """The side with these values of a metric. A run whose entry is NaN stays as it is."""
    own, is_attempted = column_of(side, metric)
    is_given = ~np.isnan(values)
    column = _packed(
        np.where(is_given, values, own), is_attempted | is_given, _is_left_out(side, metric)
    )
    return replace(side, columns=side.columns | {metric: column})


def only(side: Side, is_kept: Mask) -> Side:
    """The side with some of its runs."""
    places = np.cumsum(is_kept) - 1

    def moved(runs: list[int]) -> list[int]:
        return list(places[runs][is_kept[runs]].tolist())

    return replace(
        side,
        **{name: list(compress(getattr(side, name), is_kept)) for name in _BY_RUN},
        unfinished=moved(side.unfinished),
        cohorts=[(cohort, kept) for cohort, runs in side.cohorts if (kept := moved(runs))],
        columns={m: _packed(*(each[is_kept] for each in _arrays(side, m))) for m in side.columns},
        times=side.times and times_of(side)[is_kept].tobytes(),
    )


def joined(side: Side, other: Side) -> Side:
    """The side with another's runs after its own."""
    size, cohorts = len(side.run_ids), dict(side.cohorts)
    for cohort, runs in other.cohorts:
        cohorts[cohort] = [*cohorts.get(cohort, ()), *(size + run for run in runs)]
    return replace(
        side,
        **{name: getattr(side, name) + getattr(other, name) for name in _BY_RUN},
        unfinished=[*side.unfinished, *(size + run for run in other.unfinished)],
        cohorts=sorted(cohorts.items()),
        columns={
            metric: _packed(*map(np.append, _arrays(side, metric), _arrays(other, metric)))
            for metric in side.columns | other.columns
        },
        times=np.append(times_of(side), times_of(other)).tobytes(),
    )


def _is_left_out(side: Side, metric: str) -> Mask:
    marks = column.is_left_out if (column := side.columns.get(metric)) else b""
    return np.frombuffer(marks or bytes(len(side.run_ids)), bool)


def _arrays(side: Side, metric: str) -> list[NDArray[Any]]:
    return [*column_of(side, metric), _is_left_out(side, metric)]


def _packed(*arrays: NDArray[Any]) -> Column:
    values, is_attempted, is_left_out = arrays
    return Column(values.astype("<f8").tobytes(), is_attempted.tobytes(), is_left_out.tobytes())
