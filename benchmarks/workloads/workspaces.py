"""Workspaces that hold the synthetic agent's runs, with a contract, a gate and redaction."""

import multiprocessing
import os
import zlib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.workloads.otlp import write_otlp

CONFIG = """\
contract: {forbidden_tools: [issue_refund], max_repeats: 2}
release:
  gates: [{metric: outcome.success, margin: 0.02}]
"""


@dataclass(frozen=True)
class Traces:
    files: list[Path]
    runs: int
    spans: int
    size: int

    def __str__(self) -> str:
        return (
            f"{self.runs:,} runs, {self.spans:,} spans, {self.size / 1e6:,.0f} MB in "
            f"{len(self.files):,} file(s): {self.spans / self.runs:,.1f} spans a run, "
            f"{self.size / self.spans / 1000:,.2f} KB a span"
        )


def new_workspace(root: Path, more_config: str = "") -> Path:
    root.mkdir()
    add_config(root, CONFIG + more_config)
    return root


def add_config(root: Path, lines: str) -> None:
    with (root / "evalhouse.yml").open("a") as file:
        file.write(lines)


def add_traces(
    root: Path, name: str, runs: int, *, runs_per_file: int = 25_000, **shape: Any
) -> Traces:
    """Writes files into the inbox's folder `name`, on all cores. `shape` is for `write_otlp`."""
    folder = root / "inbox" / "traces" / name
    folder.mkdir(parents=True)
    firsts = range(0, runs, runs_per_file)
    files = [folder / f"{first:09}.jsonl" for first in firsts]
    counts = [min(runs_per_file, runs - first) for first in firsts]
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        write = partial(_write_file, **shape)
        spans = sum(pool.map(write, files, firsts, counts, chunksize=1 + len(files) // 100))
    os.sync()  # or the build that is timed next would wait for these writes
    return Traces(files, runs, spans, sum(file.stat().st_size for file in files))


def _write_file(
    path: Path,
    first_run: int,
    runs: int,
    *,
    versions: tuple[str, ...] = ("v1", "v2"),
    first_task: int = 0,
    **shape: Any,
) -> int:
    """Goes on with the task and the version at which the file before it ended."""
    tasks_done, turn = divmod(first_run, len(versions))
    seed = zlib.crc32(path.parent.name.encode()) << 32 | first_run
    versions = versions[turn:] + versions[:turn]
    return write_otlp(
        path, runs, seed, versions=versions, first_task=first_task + tasks_done, **shape
    )
