"""What a baseline would likely have scored, had it not crashed or skipped tasks."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from evalhouse.analyse.gates import sides
from evalhouse.analyse.gates.evidence import Side
from evalhouse.core.arrays import Floats

_MANY = 0.2
"""Of the candidate's tasks. Fewer are taken to have been added, as failures to work on."""


def without_crashes(before: Side, after: Side, metrics: Sequence[str]) -> list[Side]:
    """Both sides, with each crash scored as its task's other runs, or else as the other side's."""
    ids, tasks = np.unique(before.task_ids + after.task_ids, return_inverse=True)
    pair, by_side = [before, after], np.split(tasks, [len(before.task_ids)])
    for metric in metrics:
        means = [_means(s, metric, own, len(ids)) for s, own in zip(pair, by_side, strict=True)]
        for place, side in enumerate(pair):
            usual = np.where(np.isnan(means[place]), means[1 - place], means[place])
            values = np.where(side.has_crashed, usual[by_side[place]], np.nan)
            pair[place] = sides.with_values(side, metric, values)
    return pair


def many_skipped_tasks(before: Side, after: Side) -> set[str]:
    """The named tasks that only the candidate ran, or none if they are few."""
    named = {
        task for task, is_named in zip(after.task_ids, after.is_named, strict=True) if is_named
    }
    skipped = named.difference(before.task_ids)
    return skipped if len(skipped) > _MANY * len(named) else set()


def with_tasks(before: Side, after: Side, tasks: set[str], metrics: Sequence[str]) -> Side:
    """The baseline, with runs of these tasks that score its mean on the others."""
    added = sides.only(after, np.array([task in tasks for task in after.task_ids]))
    added = replace(added, has_crashed=[False] * len(added.run_ids))
    for metric in metrics:
        values, own = (sides.column_of(side, metric)[0] for side in (before, added))
        if not np.isnan(values).all():
            mean = np.where(np.isnan(own), np.nan, np.nanmean(values))
            added = sides.with_values(added, metric, mean)
    return sides.joined(before, added)


def _means(side: Side, metric: str, tasks: np.ndarray, size: int) -> Floats:
    """Each task's mean over its runs that did not crash. NaN if it has none."""
    values = sides.column_of(side, metric)[0]
    is_kept = ~(np.isnan(values) | np.array(side.has_crashed))
    counts = np.bincount(tasks[is_kept], minlength=size)
    return np.bincount(tasks[is_kept], values[is_kept], size) / np.where(counts, counts, np.nan)
