"""Ingest of OTLP/JSON with redaction, beside decoding the same file and doing nothing with it.

python -m benchmarks.ingest [--runs 100000]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import measure
from benchmarks.workloads.otlp import write_otlp

INGEST = """
import sys, pathlib
from evalhouse.pipeline.load import load_inputs
from evalhouse.core.workspace import Workspace
load_inputs(Workspace.open(pathlib.Path(sys.argv[1])))
"""
DECODE = """
import gc, json, sys
gc.disable()
for line in open(sys.argv[1], "rb"):
    json.loads(line)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as folder:
        traces = Path(folder, "inbox", "traces", "traces.jsonl")
        traces.parent.mkdir(parents=True)
        Path(folder, "evalhouse.yml").touch()
        spans = write_otlp(traces, runs)
        print(f"{runs:,} runs, {spans:,} spans, {traces.stat().st_size / 1e6:,.0f} MB")
        decoding = measure(sys.executable, "-c", DECODE, traces)
        ingest = measure(sys.executable, "-c", INGEST, folder)
    print(
        f"ingest: {ingest.seconds:.1f} s, {spans / ingest.seconds:,.0f} spans/s, "
        f"{ingest.peak_gb:.2f} GB, {ingest.seconds / decoding.seconds:.1f} times json.loads alone"
    )


if __name__ == "__main__":
    main()
