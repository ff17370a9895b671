"""Every command that can run unattended and the Python API, on inputs of many shapes.

python -m benchmarks.shapes [SHAPE ...] [--scale 1]

The shapes are 200 ordinary runs, runs of 1,000 steps, tool results of 250 KB, 100,000 files of one
short run, 50 versions, a cohort with 1,000 values, and a million labels. `judge` is a dry run.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from benchmarks.builds import print_builds, print_table, published_value, time_build
from benchmarks.measure import EVALHOUSE, VERDICTS, hardware, measure
from benchmarks.workloads.shapes import SHAPES
from benchmarks.workloads.workspaces import add_config, new_workspace
from evalhouse import Warehouse

QUERY = "select agent_version, avg(latency_ms) from eval_records group by all"
JUDGE = "judge: {model: never-called, base_url: 'http://127.0.0.1:9/v1'}\n"
FAILED = "FAILED"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help=f"of {', '.join(SHAPES)}; else all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of runs")
    options = parser.parse_args()
    if unknown := set(options.shapes) - set(SHAPES):
        parser.error(f"no such shape: {', '.join(unknown)}")
    print(hardware())
    builds, columns = {}, {}
    for name in options.shapes or SHAPES:
        with TemporaryDirectory() as folder:
            root = new_workspace(Path(folder, name))
            traces = SHAPES[name](root, options.scale)
            print(f"{name}: {traces}", flush=True)
            builds[name] = time_build(root, traces.runs)
            columns[name] = {
                "build": f"{builds[name].seconds:.2f}",
                **dict(_api_calls(root)),
                **{step: _time(root, *arguments) for step, arguments in _commands(root)},
                **(dict(_without_input(Path(folder))) if name == "small" else {}),
            }
    print_builds(builds)
    steps = dict.fromkeys(step for column in columns.values() for step in column)
    rows = ([step, *(column.get(step, "-") for column in columns.values())] for step in steps)
    print_table(["seconds", *columns], *rows)
    if any(FAILED in column.values() for column in columns.values()):
        sys.exit(1)


def _api_calls(root: Path) -> Iterator[tuple[str, str]]:
    """In this process, so without the imports that a command pays for."""
    warehouse = Warehouse(root)
    for name, call in {
        "versions": warehouse.versions,
        "sql": partial(warehouse.sql, "from eval_records"),
        "query": partial(warehouse.query, "tool_failures"),
        "compare": partial(warehouse.compare, "v1", "v2"),
    }.items():
        started = time.perf_counter()
        call()
        yield f"Warehouse.{name}", f"{time.perf_counter() - started:.2f}"


def _commands(root: Path) -> Iterator[tuple[str, list[str]]]:
    """Each is run before the next is made. Those that change the workspace come last."""
    first, last = published_value(root, "select [min(run_id), max(run_id)] from eval_records")
    yield "build, nothing new", ["build"]
    yield "sql", ["sql", QUERY]
    yield "sql, a named query", ["sql", "version_summary"]
    yield "compare", ["compare", "v1", "v2"]
    yield "compare, reversed", ["compare", "v2", "v1"]
    yield "gate", ["gate", "v1", "v2"]
    yield "diff", ["diff", "v1", "v2"]
    yield "diff, one task", ["diff", "v1", "v2", "task-0"]
    yield "show", ["show", first]
    yield "report", ["report", "v1", "v2"]
    yield "agreement", ["agreement"]
    yield "review --export", ["review", "--export", "queue.csv", "--reviewer", "benchmark"]
    yield "export", ["export"]
    newest = "select arg_max(decision_id, decided_at) from release_decisions"
    yield "replay", ["replay", published_value(root, newest)]
    if review := published_value(root, f"{newest} where verdict = 'review'"):
        yield "resolve", ["resolve", review, "pass", "--by", "benchmark", "--reason", "To time it"]
    yield "erase", ["erase", last, "--yes"]
    yield "promote", ["promote", first, "--set", "golden"]
    tasks = [{"id": f"echo-{number}", "input": "Hello"} for number in range(100)]
    (root / "tasks").mkdir(exist_ok=True)
    (root / "tasks" / "echo.json").write_text(json.dumps(tasks))
    (root / "echo.py").write_text("def answer(text):\n    return text\n")
    yield "run, 100 tasks", ["run", "--agent", "echo:answer", "--version", "echo"]
    add_config(root, JUDGE)
    yield "judge --dry-run", ["judge", "--dry-run"]


def _without_input(folder: Path) -> Iterator[tuple[str, str]]:
    for arguments in (["--help"], ["init", "new"], ["demo"]):
        yield arguments[0], _time(folder, *arguments)


def _time(root: Path, *arguments: str) -> str:
    """A failure is shown and does not end the benchmark."""
    codes = VERDICTS if arguments[0] == "gate" else (0,)
    with TemporaryFile("w+") as errors:
        try:
            result = measure(*EVALHOUSE, *arguments, codes=codes, cwd=root, stderr=errors)
        except subprocess.CalledProcessError as error:
            errors.seek(0)
            print(error, errors.read(), sep="\n", file=sys.stderr)
            return FAILED
    return f"{result.seconds:.2f}"


if __name__ == "__main__":
    main()
