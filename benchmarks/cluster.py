"""A build on Dask workers of this machine: how its CPU time and bytes divide, and if it is equal.

python -m benchmarks.cluster [--runs 100000] [--workers 2] [--shards 2]

Workers that share one machine's cores cannot be faster than that machine. What this shows is the
share of the work that more machines would take over.
"""

import argparse
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from distributed import Client, LocalCluster

from benchmarks.builds import print_builds, print_table, time_build
from benchmarks.measure import hardware
from benchmarks.workloads.workspaces import add_config, add_traces, new_workspace
from evalhouse.core.storage.connections import STEP_TABLES

COMPARED = (
    *STEP_TABLES,
    "agent_runs",
    "run_grades",
    "run_metrics",
    "eval_records",
    "paired_deltas",
)
STORES = {
    "the shards": ".evalhouse/shards/*/[rw]*.duckdb",
    "the step files": "warehouse.steps/**/*.parquet",
    "the coordinator": ".evalhouse/[rw]*.duckdb",
    "published": "warehouse.duckdb",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--shards", type=int, default=2)
    options = parser.parse_args()
    print(hardware())
    local = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        TemporaryDirectory() as folder,
        LocalCluster(n_workers=options.workers, **local) as cluster,
        Client(cluster) as client,
    ):
        alone, spread = new_workspace(Path(folder, "alone")), new_workspace(Path(folder, "spread"))
        address = cluster.scheduler_address
        add_config(spread, f"cluster: {{scheduler: '{address}', shards: {options.shards}}}\n")
        print(add_traces(alone, "first", options.runs))
        (spread / "inbox").symlink_to(alone / "inbox")
        builds = {"one machine": time_build(alone, options.runs)}
        (spread / ".evalhouse").mkdir()
        shutil.copy(alone / ".evalhouse" / "key", spread / ".evalhouse")  # for equal pseudonyms

        before = _cpu_seconds(client)
        builds["cluster"] = time_build(spread, options.runs)
        after = _cpu_seconds(client)
        print_builds(builds)
        print_table(["CPU seconds", ""], *([n, f"{after[n] - before[n]:.1f}"] for n in after))
        print_table(["MB", ""], *([n, f"{_size(spread, p) / 1e6:,.0f}"] for n, p in STORES.items()))
        if different := [name for name in COMPARED if _sum(alone, name) != _sum(spread, name)]:
            raise SystemExit(f"These tables differ from one machine's: {', '.join(different)}")
        print(f"\nEqual to one machine's: {', '.join(COMPARED)}")


def _cpu_seconds(client: Client) -> dict[str, float]:
    here, workers = os.times(), client.run(lambda: sum(os.times()[:2]))
    return {
        "the workers": sum(workers.values()),
        "the coordinator": here.children_user + here.children_system,
    }


def _size(root: Path, pattern: str) -> int:
    return sum(path.stat().st_size for path in root.glob(pattern))


def _sum(root: Path, table: str) -> list[tuple[int, int]]:
    with duckdb.connect(root / "warehouse.duckdb", read_only=True) as db:
        return db.execute(f"select count(*), sum(hash(each)) from {table} as each").fetchall()


if __name__ == "__main__":
    main()
