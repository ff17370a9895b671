"""Times `trace_diffs`, `diff` and `show` against one scan of the same runs' tool calls.

python -m benchmarks.diffs [--runs 100000] [--changed 0.05]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random
from uuid import UUID

from evalhouse.analyse.diffs.table import compared_rows
from evalhouse.core.storage.connections import open_published
from evalhouse.core.workspace import Workspace

TRIALS = 2
LONG_RUN_STEPS = 1000
SCAN = "select run_id, list((tool_name, arguments) order by position) from tool_calls group by all"


def record(rng, version, task, trial, tools):
    def request_id():
        return str(UUID(int=rng.getrandbits(128)))

    return {
        "run_id": f"{version}-{task}-{trial}",
        "task_id": task,
        "agent_version": version,
        "input": f"About order {task}",
        "tool_calls": [
            {"name": tool, "arguments": {"order": task, "page": page, "request_id": request_id()}}
            for page, tool in enumerate(tools)
        ],
        "output": "Done",
        "outcomes": {"success": "refund" not in tools},
    }


def records(run_count, changed_share):
    rng = Random(0)
    usual = ["lookup", "search", "reply"]
    for number in range(run_count // (2 * TRIALS)):
        tools = ["refund", *usual[1:]] if rng.random() < changed_share else usual
        for trial in range(TRIALS):
            yield record(rng, "v1", f"t{number}", trial, usual)
            yield record(rng, "v2", f"t{number}", trial, tools)
    for version in ("v1", "v2"):
        yield record(rng, version, "long", 0, rng.choices(usual, k=LONG_RUN_STEPS))


def command(root, *arguments):
    line = [sys.executable, "-m", "evalhouse", *arguments]
    subprocess.run(line, cwd=root, check=True, capture_output=True)


def seconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def measure(root):
    with open_published(Workspace.open(root)) as db:
        scan = seconds(db.execute, f"select max(hash(runs)) from ({SCAN}) as runs")
        timings = {"one scan": scan, "trace_diffs": seconds(compared_rows, db, [("v1", "v2")])}
    for line in ("diff v1 v2", "diff v2 v1", "diff v1 v2 long", "show v2-long-0", "show v2-t1-0"):
        timings[line] = seconds(command, root, *line.split())
    for name, taken in timings.items():
        print(f"{name:<16} {taken:6.2f} s {taken / scan:6.1f} scans")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--changed", type=float, default=0.05, help="share of tasks")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "evalhouse.yml").touch()
        (root / "inbox" / "traces").mkdir(parents=True)
        with (root / "inbox" / "traces" / "runs.jsonl").open("w") as stream:
            stream.writelines(f"{json.dumps(r)}\n" for r in records(options.runs, options.changed))
        command(root, "build")
        print(f"{options.runs:,} runs, {options.changed:.0%} of tasks changed")
        measure(root)


if __name__ == "__main__":
    main()
