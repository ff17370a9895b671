"""All built-in graders, a typical few, and one in Python: `python -m benchmarks.graders`."""

import argparse
import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from benchmarks.workloads.otlp import TOOLS, write_otlp
from evalhouse.core.storage.connections import open_working
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.graders.batch import prepare_grades
from evalhouse.pipeline.build import build
from evalhouse.pipeline.dbt import build_models, raise_on_failure
from evalhouse.pipeline.journal import run_and_note

TASKS = 1_000
TARGET_SECONDS_PER_100K = 2.5
TARGET_PYTHON_RUNS_PER_SECOND = 10_000

CONTRACT = {
    "citations": True,
    "forbidden_tools": ["issue_refund"],
    "only_after": [{"tool": "update_address", "after": "lookup_order"}],
    "needs_approval": ["update_address"],
    "receipts": True,
    "argument_schemas": {"lookup_order": {"required": ["order"]}},
    "tenant_scope": True,
    "idempotency_keys": ["update_address"],
    "duplicate_effects": ["update_address"],
    "max_steps": 8,
    "max_depth": 3,
    "max_tokens": 1_200,
    "max_latency_ms": 3_000,
    "max_cost_usd": 0.01,
    "stop_after": ["update_address"],
}
# Beside it, each task keeps its ideal and its expected tools.
TYPICAL_CONTRACT = {"forbidden_tools": ["issue_refund"], "max_repeats": 2}
# An answer is not JSON, a number and a sentence at once, so each task has one of these.
ANSWER_CONTRACTS = (
    {"max_repeats": 2},
    {"exact": "It has shipped."},
    {"regex": r"\b(order|refund)\b"},
    {"numeric": {"value": 14}},
    {"json_schema": {"type": "object"}},
    {"similarity": {"min": 0.2}},
)


def task(number: int) -> dict:
    tools = [TOOLS[(number + step) % len(TOOLS)] for step in range(3)]
    contract = {
        "allowed_tools": tools,
        "required_evidence": tools[:1],
        "arguments": {"*": {"order": f"A{number}", "page": {"max": 5}}},
        **ANSWER_CONTRACTS[number % len(ANSWER_CONTRACTS)],
    }
    return {"id": f"task-{number}", "ideal": "order", "expected_tools": tools, "contract": contract}


def configured(root: Path, **config: object) -> Workspace:
    prices = {"gpt-4o-mini": {"input": 0.15, "output": 0.6}}
    (root / "evalhouse.yml").write_text(yaml.safe_dump({"prices": prices, **config}))
    return Workspace.open(root)


def make_workspace(root: Path, runs: int) -> Workspace:
    """Each file is one trial of every task by two versions."""
    (root / "inbox" / "traces").mkdir(parents=True)
    (root / "tasks").mkdir()
    lines = (json.dumps(task(number)) for number in range(TASKS))
    (root / "tasks" / "suite.jsonl").write_text("\n".join(lines) + "\n")
    for trial, first in enumerate(range(0, runs, 2 * TASKS)):
        write_otlp(
            root / "inbox" / "traces" / f"{trial}.jsonl", min(2 * TASKS, runs - first), trial
        )
    workspace = configured(root, contract=CONTRACT)
    build(workspace, run_and_note)
    return workspace


@contextmanager
def timed(name: str, seconds: dict[str, float]) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    seconds[name] = time.perf_counter() - wall
    print(f"| {name} | {seconds[name]:.2f} | {time.process_time() - cpu:.2f} |")


def grade(workspace: Workspace, name: str) -> str:
    """The first build leaves every run in the batch, so grading can be run again by itself."""
    seconds: dict[str, float] = {}
    with open_working(workspace) as db:
        db.execute("drop table run_grades")
        with timed(f"{name}, in Python", seconds):
            prepare_grades(db, workspace)
    with timed(f"{name}, in SQL, with dbt's start and the write", seconds):
        raise_on_failure(build_models(workspace, ["run_grades"], on_finish=lambda: None))
    with open_working(workspace) as db:
        [(graders, grades, runs)] = db.sql(
            "select count(distinct grader), count(*), count(distinct run_id) from run_grades"
        ).fetchall()
    total = sum(seconds.values())
    return f"{name}: {graders} gave {grades:,} grades to {runs:,} runs in {total:.2f} s."


def measure(workspace: Workspace, runs: int) -> None:
    print("| Step | Seconds | CPU seconds |\n|---|---|---|")
    with open_working(workspace) as db:
        db.execute("create table if not exists pending_runs (run_id varchar)")
    every = grade(workspace, "All built-in graders")

    seconds: dict[str, float] = {}
    (workspace.root / "trivial.py").write_text("def grade(run, task):\n    return True\n")
    with_own = configured(workspace.root, graders={"trivial": {"python": "trivial:grade"}})
    with open_working(workspace) as db:
        with timed("The Python step with a trivial grader", seconds):
            prepare_grades(db, with_own)
        db.execute("update tasks set contract = null")
    typical = grade(configured(workspace.root, contract=TYPICAL_CONTRACT), "Typical graders")

    rate = runs / sum(seconds.values())
    print(f"\n{every} The target for 100,000 runs is {TARGET_SECONDS_PER_100K} s.\n{typical}")
    print(f"A Python grader: {rate:,.0f} runs/s. The target is {TARGET_PYTHON_RUNS_PER_SECOND:,}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as folder:
        measure(make_workspace(Path(folder), runs), runs)


if __name__ == "__main__":
    main()
