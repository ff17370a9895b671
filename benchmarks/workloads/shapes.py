"""Inputs that are large in one way each. `scale` multiplies the number of runs."""

import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.workloads.workspaces import Traces, add_traces

Shape = Callable[[Path, float], Traces]

CRITERIA = ("task_completion", "tool_correctness", "groundedness", "policy_compliance")
REVIEWERS = 10


def _traces(runs: int, **shape: Any) -> Shape:
    def write(root: Path, scale: float) -> Traces:
        two_tasks = 2 * len(shape.get("versions", ("v1", "v2")))
        return add_traces(root, "runs", max(two_tasks, round(runs * scale)), **shape)

    return write


def _labelled(root: Path, scale: float) -> Traces:
    """Synthetic labels: ten reviewers who mostly agree, on four criteria of every run."""
    traces = _traces(25_000)(root, scale)
    run_ids = {
        span[:32] for file in traces.files for span in file.read_text().split('"traceId":"')[1:]
    }
    rng, path = random.Random(0), root / "inbox" / "labels" / "synthetic.csv"
    path.parent.mkdir()
    with path.open("w") as file:
        file.write("run_id,criterion,score,reviewer\n")
        for run_id in sorted(run_ids):
            for criterion in CRITERIA:
                chance = rng.choice((0.1, 0.9, 0.9))
                for reviewer in range(REVIEWERS):
                    file.write(f"{run_id},{criterion},{rng.random() < chance:d},r{reviewer}\n")
    return traces


SHAPES: dict[str, Shape] = {
    "small": _traces(200),
    "long-runs": _traces(8, runs_per_file=2, tool_calls=500),
    "large-results": _traces(100, runs_per_file=50, result_chars=250_000),
    "small-files": _traces(100_000, runs_per_file=1, tool_calls=0),
    "versions": _traces(20_000, versions=tuple(f"v{n}" for n in range(1, 51))),
    "cohorts": _traces(20_000, workflows=[f"workflow-{n}" for n in range(1000)]),
    "labels": _labelled,
}
