"""`evalhouse judge` against a loopback server with fixed latency: `python -m benchmarks.judge`."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from evalhouse.core.config.rubric import default_rubric
from tests.enrich.judges.server import Answer, JudgeServer, completion, verdict
from tests.support.project import Project
from tests.support.traces import run

LATENCY_SECONDS, IN_FLIGHT, TARGET = 0.2, 32, 0.8


def synthetic_run(number: int) -> dict:
    calls = [
        {"name": "search", "arguments": {"page": n}, "result": "word " * 150} for n in range(4)
    ]
    steps = {"input": f"Question {number}", "output": "An answer. " * 30, "tool_calls": calls}
    return run(f"r{number}", f"t{number}", **steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5000)
    runs = parser.parse_args().runs
    verdicts = {name: verdict(1, name)[name] for name in default_rubric()}
    answer, arrivals = replace(completion(verdicts), delay=LATENCY_SECONDS), []

    def script(_: dict) -> Answer:
        arrivals.append(time.monotonic())
        return answer

    with JudgeServer(script) as server, tempfile.TemporaryDirectory() as folder:
        judge = {"model": "m", "base_url": server.url, "concurrency": IN_FLIGHT, "max_calls": runs}
        project = Project(Path(folder), judge=judge)
        project.write("inbox/traces/runs.jsonl", [synthetic_run(n) for n in range(runs)])
        command = [sys.executable, "-m", "evalhouse", "judge", "-w", folder, "-f", "json"]
        started = time.monotonic()
        rows = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        whole = time.monotonic() - started
    if {len(arrivals), *(row["scored"] for row in rows)} != {runs}:
        sys.exit(f"Expected {runs} calls and verdicts. Got {len(arrivals)} calls, and {rows}.")
    limit = IN_FLIGHT / LATENCY_SECONDS
    rate = runs / (max(arrivals) + LATENCY_SECONDS - min(arrivals))
    print(f"{runs:,} runs, {LATENCY_SECONDS * 1000:.0f} ms a call, {IN_FLIGHT} in flight")
    print(
        f"first call to last reply: {rate:.0f} a second, {rate / limit:.0%} of the limit "
        f"(target {TARGET:.0%}: {'met' if rate / limit >= TARGET else 'MISSED'})"
    )
    print(f"the whole command, with its build: {whole:.1f} s, {runs / whole / limit:.0%}")


if __name__ == "__main__":
    main()
