"""agentevals-cli at its quickest: it reads the files and takes each run's turns, tokens and times.

It is given no eval set, so it scores nothing. With one, it would search all cases for each run.
"""

from pathlib import Path
from tempfile import TemporaryFile

from benchmarks.measure import Measurement, measure
from benchmarks.peers.environments import OFFLINE, installed
from benchmarks.workloads.workspaces import Traces

PACKAGE, VERSION = "agentevals-cli", "0.11.0"


def time_reading(environments: Path, traces: Traces) -> Measurement:
    command = (installed(environments, PACKAGE, VERSION) / "agentevals", "run")
    measure(*command, "--help", env=OFFLINE)  # brings its code into the file cache
    with TemporaryFile() as output:
        result = measure(*command, *traces.files, "--output", "summary", env=OFFLINE, stdout=output)
        output.seek(0)
        runs = sum(line.endswith(b" (1 invocations):\n") for line in output)
    if runs != traces.runs:
        raise RuntimeError(f"{PACKAGE} read {runs:,} runs of {traces.runs:,}.")
    return result
