"""The explorer's pages on a million runs: `python -m benchmarks.explorer`.

The runs do not go through the pipeline. The demo is built, and SQL then copies the rows of its runs
and tasks, with hashed ids and a mark in each text. Verdicts, deltas and incidents stay the demo's.
"""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.request import urlopen

import duckdb
import psutil

from benchmarks.measure import EVALHOUSE, hardware
from tests.support.explorer import serving

PAGE_TARGET_MS, SEARCH_TARGET_MS = 300, 1000
_COPIED = """
select table_name, list(column_name)
from information_schema.columns
where table_schema = 'main' and table_name in (
    'agent_runs', 'eval_records', 'run_metrics', 'run_grades', 'run_cohorts', 'trace_spans',
    'tool_calls', 'conversation_messages', 'human_labels', 'llm_judge_results', 'tasks',
    'user_feedback_signals', 'failure_mode_runs'
)
group by all
"""
_COMMANDS = ("runs", "runs --version v3 --failed policy", "runs A93403")
_IDS = ("run_id", "task_id", "conversation_id")
_TEXTS = ("input", "user_input", "final_output", "content", "result")
_SOME_RUNS = """
select run_id, conversation_id from eval_records
where origin = ? and agent_version = ? and rowid > (select count(*) / 2 from eval_records)
order by conversation_id nulls last, run_id
limit 1
"""


def multiply(warehouse: Path, runs: int) -> None:
    warehouse.chmod(0o644)
    with duckdb.connect(warehouse) as db:
        db.execute("set enable_progress_bar = false")
        [(copies,)] = db.execute(
            "select ceil(? / count(*))::int from eval_records", [runs]
        ).fetchall()
        for table, columns in db.execute(_COPIED).fetchall():
            changed = [f"md5({each} || copy) as {each}" for each in _IDS if each in columns]
            changed += [f"{each} || ' #' || copy as {each}" for each in _TEXTS if each in columns]
            db.execute(f"create or replace temp table original as from {table}")
            one = f"select * exclude (copy) replace ({', '.join(changed)}) from "
            parts = (f"{one}(select *, {n} as copy from original)" for n in range(1, copies))
            db.execute(f"insert into {table} {' union all '.join(parts)}")


def pages_of(warehouse: Path) -> dict[str, str]:
    with duckdb.connect(warehouse, read_only=True) as db:
        [(suite_run, _)] = db.execute(_SOME_RUNS, ["suite", "v3"]).fetchall()
        [(live_run, conversation)] = db.execute(_SOME_RUNS, ["production", "v2"]).fetchall()
        [(runs,)] = db.execute("select count(*) from eval_records").fetchall()
    print(f"{runs:,} runs in {warehouse.stat().st_size / 1e9:.1f} GB, on {hardware()}")
    return {
        "overview": "/",
        "all runs": "/runs",
        "page 200, by cost": "/runs?sort=-cost&page=200",
        "a gate's failures": "/runs?version=v3&origin=suite&state=counted&score=grade.policy!=1",
        "by cohort and tool": "/runs?cohort=workflow=billing&tool=issue_refund",
        "by grader": "/runs?failed=max_repeats",
        "behind a suite's cell": "/runs?version=v3&origin=suite&against=v1"
        "&measured=outcome.success&cohort=workflow=billing",
        "behind production's": "/runs?version=v2&origin=production&against=v1&measured=cost_usd",
        "a production run": f"/runs/{live_run}",
        "a run beside another": f"/runs/{suite_run}",
        "a conversation": f"/conversations/{conversation}",
        "two versions": "/compare?baseline=v1&candidate=v2",
        "a pair not stored": "/compare?baseline=v2&candidate=v3",
        "two periods": "/periods",
        "failures": "/failures",
        "the grid of tasks": "/tasks",
        "search, a rare word": "/runs?q=A93403",
        "search, a common one": "/runs?q=order",
        "search, two words": "/runs?q=refund+headphones",
    }


def time_pages(root: Path, pages: dict[str, str], repeats: int) -> None:
    print(f"{'ms':24}{'first':>8}{'its CPU':>9}{'again':>8}{'its CPU':>9}{'target':>8}")
    with serving(root) as site:
        server = psutil.Process(site.pid)
        urlopen(f"{site.address}/static/look.css").read()

        def timed(path: str) -> tuple[float, float]:
            started, used = time.perf_counter(), sum(server.cpu_times()[:2])
            urlopen(site.address + path).read()
            return 1000 * (time.perf_counter() - started), 1000 * (
                sum(server.cpu_times()[:2]) - used
            )

        for name, path in pages.items():
            first, *later = (timed(path) for _ in range(1 + repeats))
            again = [statistics.median(each) for each in zip(*later, strict=True)]
            target = SEARCH_TARGET_MS if "q=" in path else PAGE_TARGET_MS
            print(
                f"{name:24}{first[0]:8.0f}{first[1]:9.0f}{again[0]:8.0f}{again[1]:9.0f}{target:8}"
            )


def time_commands(root: Path, commands: list[str]) -> None:
    """Each in a new process, so with Python's start and with nothing in DuckDB's cache."""
    for command in commands:
        started, used = time.perf_counter(), sum(os.times()[2:4])
        subprocess.run([*EVALHOUSE, *command.split(), "-w", root], check=True, capture_output=True)
        took, used = time.perf_counter() - started, sum(os.times()[2:4]) - used
        print(f"{1000 * took:8.0f} ms, {1000 * used:5.0f} of CPU: evalhouse {command}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--keep", type=Path, help="a folder for the workspace, used again if it exists"
    )
    parser.add_argument("--only", default="", help="a pattern for the names of what to time")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = arguments.keep or Path(folder) / "demo"
        if not root.exists():
            subprocess.run([*EVALHOUSE, "demo", root], check=True, capture_output=True)
            multiply(root / "warehouse.duckdb", arguments.runs)
        pages = pages_of(root / "warehouse.duckdb")
        chosen = {name: path for name, path in pages.items() if re.search(arguments.only, name)}
        time_pages(root, chosen, arguments.repeats)
        time_commands(root, [each for each in _COMMANDS if re.search(arguments.only, each)])


if __name__ == "__main__":
    main()
