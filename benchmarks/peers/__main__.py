"""`evalhouse build` beside agentevals-cli and MLflow, and each target as met or missed.

python -m benchmarks.peers [--runs 100000] [--large 1000000]

A million runs need about 20 GB in the temporary folder, which TMPDIR names.
"""

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.builds import TimedBuild, print_builds, print_table, published_value, time_build
from benchmarks.changes import Nights, small_changes
from benchmarks.measure import EVALHOUSE, VERDICTS, Measurement, best_of, hardware
from benchmarks.peers import agentevals, mlflow
from benchmarks.workloads.workspaces import Traces, add_traces, new_workspace


class Results:
    def __init__(self) -> None:
        self.rates: list[list[str]] = []
        self.builds: dict[str, TimedBuild] = {}
        self.targets: list[list[str]] = []

    def add_rate(self, name: str, traces: Traces, result: Measurement | TimedBuild) -> float:
        """Returns the spans a second."""
        rate = traces.spans / result.seconds
        figures = [f"{result.seconds:.1f}", f"{rate:,.0f}", f"{result.peak_gb:.2f}"]
        self.rates.append([name, f"{traces.runs:,}", *figures])
        print(f"  {name}: {result.seconds:.1f} s", flush=True)
        return rate

    def at_least(self, name: str, value: float, target: float, form: str) -> None:
        self._add_target(name, form.format(value), f">= {form.format(target)}", value >= target)

    def at_most(self, name: str, value: float, target: float, form: str) -> None:
        self._add_target(name, form.format(value), f"<= {form.format(target)}", value <= target)

    def show(self) -> None:
        print_table(["", "runs", "seconds", "spans/s", "GB"], *self.rates)
        print_builds(self.builds)
        print_table(["", "measured", "target", ""], *self.targets)

    def _add_target(self, name: str, value: str, target: str, is_met: bool) -> None:
        self.targets.append([name, value, target, "met" if is_met else "MISSED"])
        print(f"  {name}: {value}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000, help="for evalhouse and agentevals")
    parser.add_argument("--mlflow-runs", type=int, default=3000, help="0 leaves MLflow out")
    parser.add_argument("--large", type=int, default=0, help="runs of a second, larger build")
    parser.add_argument(
        "--environments", type=Path, default=Path(".venv-peers"), help="where the peers are kept"
    )
    options = parser.parse_args()
    print(hardware())
    results = Results()
    with TemporaryDirectory() as folder:
        if options.mlflow_runs:
            _, share = _workspace(Path(folder, "share"), options.mlflow_runs)
            ingest = mlflow.time_ingest(options.environments, share)
            results.add_rate(f"{mlflow.PACKAGE} {mlflow.VERSION}", share, ingest)

        root, traces = _workspace(Path(folder, "tiny"), 200)
        tiny = results.builds["200 runs"] = time_build(root, traces.runs)
        results.at_most("200 runs", tiny.seconds, 4, "{:.1f} s")

        root, traces = _workspace(Path(folder, "small"), options.runs)
        reading = agentevals.time_reading(options.environments, traces)
        peer_rate = results.add_rate(f"{agentevals.PACKAGE} {agentevals.VERSION}", traces, reading)
        _, rate = _first_build(results, root, traces, peer_rate, times_faster=5, most_gb=2)
        shutil.rmtree(root)

        if options.large:
            nights = Nights(Path(folder, "large"))
            root, traces = nights.root, nights.add(options.large)
            full, large_rate = _first_build(
                results, root, traces, peer_rate, times_faster=7, most_gb=4
            )
            name = f"{traces.runs:,} runs: time a span, to that of {options.runs:,}"
            results.at_most(name, rate / large_rate, 1, "{:.2f}x")
            _quick_commands(results, root, traces)
            for name, build in small_changes(nights, traces):
                results.builds[name] = build
                share = build.seconds / full.seconds
                results.at_most(f"{traces.runs:,} runs: {name}, of the whole", share, 0.1, "{:.1%}")
        results.show()


def _workspace(root: Path, runs: int) -> tuple[Path, Traces]:
    traces = add_traces(new_workspace(root), "first", runs)
    print(traces, flush=True)
    return root, traces


def _first_build(
    results: Results,
    root: Path,
    traces: Traces,
    peer_rate: float,
    *,
    times_faster: float,
    most_gb: float,
) -> tuple[TimedBuild, float]:
    name = f"{traces.runs:,} runs"
    build = results.builds[name] = time_build(root, traces.runs)
    rate = results.add_rate("evalhouse build", traces, build)
    results.at_least(
        f"{name}: rate, to agentevals-cli's", rate / peer_rate, times_faster, "{:.2f}x"
    )
    results.at_most(f"{name}: memory", build.peak_gb, most_gb, "{:.2f} GB")
    share = build.published_size / traces.size
    results.at_most(f"{name}: published, of the input", share, 0.25, "{:.1%}")
    return build, rate


def _quick_commands(results: Results, root: Path, traces: Traces) -> None:
    run_id = published_value(root, "select max(run_id) from eval_records")
    for name, arguments, target in (
        ("a build with nothing new", ["build"], 2),
        ("compare", ["compare", "v1", "v2"], 1),
        ("compare, not stored", ["compare", "v2", "v1"], 1),
        ("gate", ["gate", "v1", "v2"], 1),
        ("diff", ["diff", "v1", "v2"], 1),
        ("show", ["show", run_id], 1),
        ("runs", ["runs"], 1),
        ("failures", ["failures"], 1),
        ("report", ["report"], 1),
    ):
        codes = VERDICTS if name == "gate" else (0,)
        seconds = best_of(3, *EVALHOUSE, *arguments, "-w", root, codes=codes).seconds
        results.at_most(f"{traces.runs:,} runs: {name}, best of 3", seconds, target, "{:.2f} s")


if __name__ == "__main__":
    main()
