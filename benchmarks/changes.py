"""What small changes cost, as shares of a whole build.

python -m benchmarks.changes [--runs 100000]

One workspace goes through each change in turn. Every night brings 1% more runs.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import kills
from benchmarks.builds import TimedBuild, print_builds, time_build
from benchmarks.measure import EVALHOUSE, hardware, measure
from benchmarks.nights import DAY_SECONDS
from benchmarks.workloads.workspaces import Traces, add_config, add_traces, new_workspace
from tests.enrich.judges.server import JudgeServer, completion, verdict
from tests.support.project import Project

KILLED_AT_SHARE = 0.6


class Nights:
    """A workspace that gets new runs, and checks after each command that it holds them all."""

    def __init__(self, root: Path) -> None:
        self.root, self.runs, self._tasks = new_workspace(root), 0, 0

    def add(self, runs: int, *, days_ago: int = 1) -> Traces:
        start_ns = (int(time.time()) - days_ago * DAY_SECONDS) * 10**9
        name = f"from-{self._tasks}"
        traces = add_traces(self.root, name, runs, first_task=self._tasks, start_ns=start_ns)
        self.runs, self._tasks = self.runs + runs, self._tasks + runs
        return traces

    def time(self, *command: str) -> TimedBuild:
        return time_build(self.root, self.runs, *command)


def small_changes(nights: Nights, first: Traces) -> Iterator[tuple[str, TimedBuild]]:
    """Each change in turn, once the `first` traces are built."""
    nights.add(more := first.runs // 100)
    yield "a night", (night := nights.time())

    [new] = nights.add(more).files
    with first.files[0].open("ab") as growing:
        growing.write(new.read_bytes())
    new.unlink()
    yield "a grown file", nights.time()

    nights.add(more)
    if kills.build(Project(nights.root), KILLED_AT_SHARE * night.seconds) is not None:
        raise RuntimeError("The build ended before it could be killed.")
    yield "after a kill", nights.time()

    nights.runs -= 2  # each version's run of the task
    yield "erasing a user", nights.time("erase", "--where", "task_id=task-7", "--yes")

    add_config(nights.root, "retention: {messages: 30d, tool_arguments: 30d, tool_results: 30d}\n")
    nights.time()
    nights.add(more, days_ago=40)
    yield "1% expires", nights.time()

    with JudgeServer(lambda _: completion(verdict(1))) as server:
        judge = f"model: m, base_url: '{server.url}', criteria: [task_completion], max_calls: 10"
        add_config(nights.root, f"judge: {{{judge}}}\n")
        nights.time()
        nights.add(more)
        measure(*EVALHOUSE, "judge", "--dry-run", "-w", nights.root)
        yield "after a dry run", nights.time()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    print(hardware())
    with TemporaryDirectory() as folder:
        nights = Nights(Path(folder, "workspace"))
        first = nights.add(parser.parse_args().runs)
        builds = {"a whole build": (whole := nights.time())}
        for name, build in small_changes(nights, first):
            builds[name] = build
            print(f"{name}: {build.seconds / whole.seconds:.1%} of a whole build", flush=True)
    print_builds(builds)


if __name__ == "__main__":
    main()
