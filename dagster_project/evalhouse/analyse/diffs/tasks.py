"""Finds the tasks on which a candidate took a path that its baseline does not take."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from evalhouse.analyse.diffs.changes import AlignedPaths, AlignedStep, compare_paths
from evalhouse.analyse.diffs.trials import GroupPairs, Trials
from evalhouse.analyse.diffs.variation import Variation
from evalhouse.analyse.diffs.wording import worded_alike
from evalhouse.core.arrays import Ints

MOST_DIFFERENCES = 20
_IN_WORDS = ("cause", "change", "differences", "difference_count")
_POSITIONS = ("comparison", "baseline_run", "baseline_step", "candidate_run", "candidate_step")


class _Alignment(NamedTuple):
    """Two aligned paths that all of `comparisons` share, with the runs of each comparison."""

    paths: AlignedPaths
    baseline: Variation
    comparisons: Ints
    old_runs: Ints
    new_runs: Ints


def divergences(trials: Trials, groups: GroupPairs) -> tuple[Ints, dict[str, Any]]:
    """The comparisons with a new difference, and their columns of `trace_diffs` that tell of it."""
    found: dict[str, Any] = {name: [] for name in (*_IN_WORDS, *_POSITIONS)}
    for alignment in _alignments(trials, groups):
        for name, values in _columns(trials, alignment).items():
            found[name] += values
    for side in ("baseline", "candidate"):
        runs, steps = (pa.array(found.pop(f"{side}_{of}"), pa.int64()) for of in ("run", "step"))
        found[f"{side}_run_id"] = trials.runs["run_id"].take(runs)
        found[f"{side}_span_id"] = trials.steps["span_id"].take(steps)
    return np.array(found.pop("comparison"), dtype=np.intp), found


def _alignments(trials: Trials, groups: GroupPairs) -> Iterator[_Alignment]:
    """Align the paths, once for all comparisons that are alike."""
    paths = cache(trials.paths)
    variation = cache(lambda group: Variation(list(paths(group).values())))

    def alignment(comparisons: Ints) -> _Alignment:
        old, new = groups.old[comparisons], groups.new[comparisons]
        baseline, candidates = variation(old[0]), list(paths(new[0]).values())
        aligned = compare_paths(baseline, candidates)
        trial_of = {
            path.run_id: trial for group in (old, new) for trial, path in paths(group[0]).items()
        }
        old_runs = trials.first_runs[old] + trial_of[aligned.baseline_run_id]
        new_runs = trials.first_runs[new] + trial_of[aligned.candidate_run_id]
        return _Alignment(aligned, baseline, comparisons, old_runs, new_runs)

    for alike in trials.alike(groups):
        old, new = groups.old[alike[0]], groups.new[alike[0]]
        if trials.has_other_path(old, new):
            is_shared = not variation(old).reads_arguments
            yield from map(alignment, [alike] if is_shared else alike[:, np.newaxis])


def _columns(trials: Trials, alignment: _Alignment) -> dict[str, Iterable[Any]]:
    """Each comparison's new differences in words, and their positions in `trials`, if any."""
    if (first := alignment.paths.divergence) is None:
        return {}
    count = len(alignment.comparisons)
    starts = trials.first_steps[alignment.old_runs], trials.first_steps[alignment.new_runs]

    def words(line: AlignedStep) -> tuple[list[str], list[str]]:
        """A line's words in each comparison. If it has one step, both sides read that step."""
        steps = [s + i for s, i in zip(starts, line.places, strict=True) if i is not None]
        old, new = trials.details[steps[0]].tolist(), trials.details[steps[-1]].tolist()
        return worded_alike(line, old, new, alignment.baseline.free_arguments)

    # A step that moved has two lines, and is one difference.
    lines = [
        line
        for line in alignment.paths.steps
        if line.is_new and (line.candidate or line.change != "moved")
    ]
    worded = {line: words(line) for line in {first, *lines[:MOST_DIFFERENCES]}}
    old_steps, new_steps = (
        [None] * count if place is None else (start + place).tolist()
        for start, place in zip(starts, first.places, strict=True)
    )
    differences = [worded[line][1] for line in lines[:MOST_DIFFERENCES]]
    return {
        "comparison": alignment.comparisons.tolist(),
        "cause": worded[first][0],
        "change": [first.change] * count,
        "differences": zip(*differences, strict=True) if differences else [()] * count,
        "difference_count": [len(lines)] * count,
        "baseline_run": alignment.old_runs.tolist(),
        "baseline_step": old_steps,
        "candidate_run": alignment.new_runs.tolist(),
        "candidate_step": new_steps,
    }
