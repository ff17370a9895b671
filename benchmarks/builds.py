"""Times `evalhouse build`, and reads from its journal where the time went."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from benchmarks.measure import EVALHOUSE, measure
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.dbt import load_manifest
from evalhouse.pipeline.journal import entry_files, read_entry

_SHOWN_FROM_SECONDS = 0.2


@dataclass(frozen=True)
class TimedBuild:
    seconds: float
    peak_gb: float
    published_size: int
    stages: dict[str, float]


def time_build(root: Path, expected_runs: int, *command: str) -> TimedBuild:
    """As in an installation that has built some workspace before, and so has parsed its models."""
    workspace = Workspace.open(root)
    load_manifest(workspace)
    whole = measure(*EVALHOUSE, *(command or ["build"]), "-w", root)
    if (runs := published_value(root, "select count(*) from eval_records")) != expected_runs:
        raise RuntimeError(f"The warehouse holds {runs:,} runs of {expected_runs:,}.")
    entry = read_entry(entry_files(workspace)[-1])
    stages = {each.step: each.seconds for each in entry.outcomes} if entry else {}
    stages["outside the stages"] = whole.seconds - sum(stages.values())
    return TimedBuild(whole.seconds, whole.peak_gb, workspace.published.stat().st_size, stages)


def published_value(root: Path, query: str) -> Any:
    with duckdb.connect(root / "warehouse.duckdb", read_only=True) as db:
        [(value,)] = db.execute(query).fetchall()
    return value


def print_builds(builds: Mapping[str, TimedBuild]) -> None:
    """A column for each build. Stages that are quick in all of them share a row."""
    every = builds.values()
    names = dict.fromkeys(name for build in every for name in build.stages)
    slow = [n for n in names if any(b.stages.get(n, 0) >= _SHOWN_FROM_SECONDS for b in every)]
    rows = {name: [build.stages.get(name, 0) for build in every] for name in slow}
    rows["the quick stages"] = [b.seconds - sum(b.stages.get(n, 0) for n in slow) for b in every]
    rows["the whole build"] = [build.seconds for build in every]
    print_table(
        ["seconds", *builds],
        *([name, *(f"{each:.1f}" for each in row)] for name, row in rows.items()),
        ["memory, GB", *(f"{build.peak_gb:.2f}" for build in every)],
        ["published, MB", *(f"{build.published_size / 1e6:,.0f}" for build in every)],
    )


def print_table(*rows: Iterable[str]) -> None:
    cells = [list(row) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    print()
    for name, *values in cells:
        print(name.ljust(widths[0]), *map(str.rjust, values, widths[1:]), sep="  ", flush=True)
