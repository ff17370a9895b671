"""Evidence written by hand, and judged without a warehouse."""

import msgspec
import numpy as np

from evalhouse.analyse.gates.deciding import rule_on
from evalhouse.analyse.gates.evidence import Column, Evidence, Side, Task
from evalhouse.analyse.gates.policy import rules_of, success_rule
from evalhouse.analyse.metrics import Metric, stored_name
from evalhouse.core.config import Config

SUCCESS = "outcome.success"
UNGRADED, UNSEEN, CRASH = "ungraded", "unseen", "crash"


def tasks(*groups, prefix="t"):
    """From (count, value) pairs. A value is a number, a word above, or a list of trials."""
    values = [value for count, value in groups for _ in range(count)]
    return {f"{prefix}{number:04}": value for number, value in enumerate(values)}


def changed(*, up=0, down=0, same=0, prefix="t"):
    """A baseline and a candidate."""
    return (
        tasks((up, 0), (down, 1), (same, 1), prefix=prefix),
        tasks((up, 1), (down, 0), (same, 1), prefix=prefix),
    )


def side(version, by_task, metric, origin, cluster_of):
    runs = [
        (task, trial, value)
        for task, trials in sorted(by_task.items())
        for trial, value in enumerate(trials if isinstance(trials, list) else [trials])
        if value is not None
    ]
    values = np.array([np.nan if isinstance(value, str) else value for *_, value in runs], "<f8")
    attempted = np.array([value not in (UNSEEN, CRASH) for *_, value in runs])
    letters = sorted({task[0] for task in by_task})
    return Side(
        version=version,
        origin=origin,
        run_ids=[f"{version}-{task}-{trial}" for task, trial, _ in runs],
        task_ids=[task if origin == "suite" else version + task for task, *_ in runs],
        units=[str(cluster_of(task)) for task, *_ in runs],
        trials=[str(trial) for _, trial, _ in runs],
        is_named=[origin == "suite"] * len(runs),
        has_crashed=[value == CRASH for *_, value in runs],
        cohorts=[
            (("letter", letter), [i for i, run in enumerate(runs) if run[0][0] == letter])
            for letter in letters
        ],
        columns={metric: Column(values.tobytes(), attempted.tobytes())},
    )


def evidence(baseline, candidate, *gates, metric=SUCCESS, current=(), cluster_of=str):
    """A task's first letter is its cohort `letter`. Those of `current` are in the set `golden`."""
    gates = [{"metric": metric} | gate for gate in gates]
    config = msgspec.convert({"release": {"gates": gates}}, Config)
    stored, origin = stored_name(metric), gates[0].get("origin", "suite") if gates else "suite"
    is_rate = "." in stored
    metrics = {stored: Metric(stored, (0.0, 1.0) if is_rate else None, is_rate, False, ("",))}
    rules = rules_of(config, metrics, redact=str)
    return Evidence(
        baseline="v1" if baseline else None,
        candidate="v2",
        rules=rules if gates or not baseline else [*rules, success_rule(metric, config, metrics)],
        seed=0,
        grader_versions={},
        tasks=[Task(t, "1", None, [("letter", t[0]), ("set", "golden")]) for t in current],
        sides=[
            side(version, runs, stored, origin, cluster_of)
            for version, runs in (("v1", baseline), ("v2", candidate))
            if runs
        ],
    )


def judge(*arguments, **options):
    return rule_on(evidence(*arguments, **options))
