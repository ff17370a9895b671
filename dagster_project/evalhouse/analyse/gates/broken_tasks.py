"""The tasks that the baseline always passed and the candidate always fails."""

import numpy as np

from evalhouse.analyse.gates.evidence import Rule, Side
from evalhouse.analyse.gates.frame import Frame
from evalhouse.analyse.gates.samples import Sample
from evalhouse.analyse.metrics import SUCCESS_METRICS


def broken_tasks(frame: Frame) -> list[str]:
    """Their ids, on any measure of success that lies between 0 and 1. A crash is a failure."""
    baseline, candidate = frame.baseline, frame.candidate
    if baseline is None or candidate is None:
        return []
    is_broken = np.zeros(frame.size, dtype=bool)
    for metric in SUCCESS_METRICS & baseline.columns.keys():
        if _is_rate(baseline, metric):
            rule = Rule(metric=metric, kind="min", threshold=1, better="higher", floor=0.0)
            before, after = (Sample(frame, side, rule) for side in (baseline, candidate))
            is_broken |= (before.by_task("measured") == 1) & (after.by_task("measured") == 0)
    return [frame.ids[task] for task in np.flatnonzero(is_broken)]


def _is_rate(side: Side, metric: str) -> bool:
    values = np.frombuffer(side.columns[metric].values, dtype="<f8")
    return not ((values < 0) | (values > 1)).any()
