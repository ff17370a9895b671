"""What small changes cost, as shares of a whole build.

python -m benchmarks.changes [--runs 100000]

One workspace goes through each change in turn. Every night brings 1% more runs. The last column
takes a build's fixed cost, which is that of 200 runs, off both the change and the whole build.
"""

import argparse
import os
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks import kills
from benchmarks.builds import print_table, published_value
from benchmarks.measure import EVALHOUSE, hardware, measure
from benchmarks.nights import DAY_SECONDS
from benchmarks.workloads.workspaces import add_config, add_traces, new_workspace
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.dbt import load_manifest
from tests.enrich.judges.server import JudgeServer, completion, verdict
from tests.support.project import Project

FIXED_RUNS = 200
KILLED_AT_SHARE = 0.6


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float


class Nights:
    """A workspace that gets new runs, and checks after each command that it holds them all."""

    def __init__(self, root: Path) -> None:
        self.root, self.runs, self._tasks = new_workspace(root), 0, 0
        load_manifest(Workspace.open(root))

    def add(self, runs: int, *, days_ago: int = 1) -> list[Path]:
        start_ns = (int(time.time()) - days_ago * DAY_SECONDS) * 10**9
        name = f"from-{self._tasks}"
        traces = add_traces(self.root, name, runs, first_task=self._tasks, start_ns=start_ns)
        self.runs, self._tasks = self.runs + runs, self._tasks + runs
        return traces.files

    def cost_of(self, *command: str) -> Cost:
        before = sum(os.times()[2:4])
        seconds = measure(*EVALHOUSE, *command, "-w", self.root).seconds
        if (found := published_value(self.root, "select count(*) from eval_records")) != self.runs:
            raise RuntimeError(f"The warehouse holds {found:,} runs of {self.runs:,}.")
        return Cost(seconds, sum(os.times()[2:4]) - before)


def changes(nights: Nights, runs: int) -> Iterator[tuple[str, Cost]]:
    first, *_ = nights.add(runs)
    yield "a whole build", nights.cost_of("build")

    nights.add(more := runs // 100)
    yield "a night", (night := nights.cost_of("build"))

    [new] = nights.add(more)
    with first.open("ab") as growing:
        growing.write(new.read_bytes())
    new.unlink()
    yield "a night in a file that has grown", nights.cost_of("build")

    nights.add(more)
    if kills.build(Project(nights.root), KILLED_AT_SHARE * night.cpu_seconds) is not None:
        raise RuntimeError("The build ended before it could be killed.")
    yield "the build after a kill", nights.cost_of("build")

    nights.runs -= 2  # each version's run of the task
    yield "erasing one user", nights.cost_of("erase", "--where", "task_id=task-7", "--yes")

    add_config(nights.root, "retention: {messages: 30d, tool_arguments: 30d, tool_results: 30d}\n")
    nights.cost_of("build")
    nights.add(more, days_ago=40)
    yield "a night on which 1% expires", nights.cost_of("build")

    with JudgeServer(lambda _: completion(verdict(1))) as server:
        judge = f"model: m, base_url: '{server.url}', criteria: [task_completion], max_calls: 10"
        add_config(nights.root, f"judge: {{{judge}}}\n")
        nights.cost_of("build")
        nights.add(more)
        measure(*EVALHOUSE, "judge", "--dry-run", "-w", nights.root)
        yield "the build after judge --dry-run", nights.cost_of("build")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    runs = parser.parse_args().runs
    print(hardware())
    with TemporaryDirectory() as folder:
        small = Nights(Path(folder, "small"))
        small.add(FIXED_RUNS)
        costs = {"the fixed cost": (fixed := small.cost_of("build"))}
        for name, cost in changes(Nights(Path(folder, "large")), runs):
            costs[name] = cost
            print(f"{name}: {cost.seconds:.1f} s, {cost.cpu_seconds:.1f} CPU s", flush=True)
    whole = costs["a whole build"]
    print_table(
        [f"{runs:,} runs", "seconds", "share", "CPU seconds", "share", "beyond the fixed cost"],
        *(
            [
                name,
                *(f"{seconds:.1f}", f"{seconds / whole.seconds:.1%}"),
                *(f"{cpu:.1f}", f"{cpu / whole.cpu_seconds:.1%}"),
                f"{(cpu - fixed.cpu_seconds) / (whole.cpu_seconds - fixed.cpu_seconds):.1%}",
            ]
            for name, (seconds, cpu) in costs.items()
        ),
    )


if __name__ == "__main__":
    main()
