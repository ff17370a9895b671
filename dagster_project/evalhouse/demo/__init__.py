"""A synthetic workspace: a shop's support agent in three versions, with all four inputs."""

import csv
import shutil
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from typing import Any

import msgspec

from evalhouse.core.bundled import bundled
from evalhouse.demo import repairs, reviews, suite, traffic
from evalhouse.demo.agent import DemoRun
from evalhouse.demo.cases import Case
from evalhouse.demo.otlp import as_otlp, without_root

_SEED = 7

Tables = defaultdict[str, list[dict[str, Any]]]
"""The rows of each file."""


def write_demo(folder: Path, *, now: datetime, seed: int = _SEED) -> None:
    """Writes the config, tasks and inbox. The same `now` and `seed` give the same bytes."""
    rng = Random(seed)
    now = now.astimezone(UTC).replace(microsecond=0)
    tasks, suite_runs, live_runs = _draw_runs(rng, now)
    first_trials = [run for run in suite_runs if run.record["trial"] == 0]
    judged = first_trials + live_runs[::2]

    tables: Tables = defaultdict(list)
    tables["tasks/support.jsonl"] = [suite.task_row(*task) for task in tasks.items()]
    for run in suite_runs:
        tables[f"inbox/traces/suite/{run.record['agent_version']}.jsonl"].append(run.record)
    for run in live_runs:
        if run.record["channel"] == "chat":
            tables["inbox/traces/production/chat.otlp.jsonl"].append(as_otlp(run.record))
        else:
            tables["inbox/traces/production/email.jsonl"].append(run.record)
    chats = tables["inbox/traces/production/chat.otlp.jsonl"]
    chats[100::200] = map(without_root, chats[100::200])
    _add_remarks(tables, rng, live_runs, now)
    tables["inbox/labels/synthetic.csv"] += reviews.labels(rng, judged, now)
    for judge in reviews.JUDGES:
        tables[f"inbox/judgments/{judge.name}.jsonl"] += reviews.judgments(rng, judged, judge, now)
    side_by_side = first_trials[::2]
    tables["inbox/judgments/pairs.csv"] += reviews.preferences(
        rng, side_by_side, reviews.JUDGES[-1]
    )
    repair_runs = _draw_repairs(seed, now)
    tables["inbox/traces/production/repairs.jsonl"] = [run.record for run in repair_runs]
    _add_remarks(tables, rng, repair_runs, now)
    tables["example/tables/refunds.csv"] += reviews.refunds([*suite_runs, *live_runs])

    for source in bundled("data/demo").rglob("*.*"):
        path = folder / source.relative_to(bundled("data/demo"))
        path.parent.mkdir(parents=True, exist_ok=True)
        # The bytes alone: an installed file may be read-only, and users edit their copy.
        shutil.copyfile(source, path)
    for name, rows in tables.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".csv":
            _write_csv(path, rows)
        else:
            path.write_bytes(msgspec.json.Encoder().encode_lines(rows))


def write_queue_labels(path: Path, run_ids: Collection[str], *, now: datetime) -> int:
    """Label those of the default demo's runs. Returns how many of them it knows."""
    rng = Random(_SEED)
    _, suite_runs, live_runs = _draw_runs(rng, now)
    live_runs += _draw_repairs(_SEED, now)
    runs = [run for run in suite_runs + live_runs if run.record["run_id"] in run_ids]
    if runs:
        _write_csv(path, list(reviews.queue_labels(rng, runs, now)))
    return len(runs)


def _draw_runs(rng: Random, now: datetime) -> tuple[dict[str, Case], list[DemoRun], list[DemoRun]]:
    """The tasks, suite runs and production runs. `now` moves their times and nothing else."""
    tasks = suite.draw_tasks(rng)
    return tasks, suite.run_suite(rng, tasks, now), traffic.run_traffic(rng, now)


def _draw_repairs(seed: int, now: datetime) -> list[DemoRun]:
    return repairs.run_repairs(Random(f"repairs {seed}"), now)


def _add_remarks(tables: Tables, rng: Random, runs: Sequence[DemoRun], now: datetime) -> None:
    tables["inbox/feedback/ratings.jsonl"] += reviews.ratings(rng, runs, now)
    tables["inbox/feedback/thumbs.jsonl"] += reviews.thumbs(rng, runs, now)
    tables["inbox/outcomes/tickets.csv"] += reviews.reopened_tickets(rng, runs, now)


def _write_csv(path: Path, rows: Sequence[dict[str, Any]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(msgspec.to_builtins(rows))
