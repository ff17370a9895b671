"""A first fetch from real Phoenix and MLflow servers: whose time is it?

python -m benchmarks.fetching [--runs 300]

`make test-all` installs the servers. evalhouse's share covers the requests, reading, redaction and
writing Parquet. Both are processor time, since one machine runs the two.
"""

import argparse
import tempfile
import time
from pathlib import Path

import psutil
import pyarrow.parquet as pq
import yaml

from benchmarks.workloads.otlp import write_otlp
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.servers.fetching import fetch
from evalhouse.pipeline.recovery import open_prepared_raw
from tests.support.real_servers import Server, running

REPEATS = 3


def server_seconds(server: Server) -> float:
    process = psutil.Process(server.pid)
    return sum(sum(each.cpu_times()[:2]) for each in (process, *process.children(recursive=True)))


def measure(server: Server, folder: Path, runs: int) -> str:
    spans = write_otlp(folder / "traces.jsonl", runs)
    server.take_in((folder / "traces.jsonl").read_text().splitlines())
    (folder / "evalhouse.yml").write_text(yaml.safe_dump({"sources": [server.source]}))
    workspace = Workspace.open(folder)
    with workspace.locked(), open_prepared_raw(workspace):
        pass
    ours, theirs = [], []
    for number in range(REPEATS):  # nothing is stored, so each is a first fetch
        (rows := folder / f"rows-{number}").mkdir()
        our_start, their_start = time.process_time(), server_seconds(server)
        fetch(workspace, workspace.config.sources[0], 1, rows)
        ours.append(time.process_time() - our_start)
        theirs.append(server_seconds(server) - their_start)
        fetched = pq.read_table(rows / "spans").num_rows
        if fetched < spans:
            raise SystemExit(f"{server.name} gave {fetched:,} of {spans:,} spans")
    return (
        f"{server.name}: {spans:,} spans; the server took {min(theirs):.2f} s and evalhouse "
        f"{min(ours):.2f} s, which is {min(ours) / (min(ours) + min(theirs)):.0%} of the two"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--server", choices=("phoenix", "mlflow"), action="append")
    arguments = parser.parse_args()
    for name in arguments.server or ("phoenix", "mlflow"):
        with tempfile.TemporaryDirectory() as folder, running(name, Path(folder)) as server:
            print(measure(server, Path(folder), arguments.runs), flush=True)


if __name__ == "__main__":
    main()
