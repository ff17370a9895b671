"""A run of nights, to show which stages grow with the history and which follow the night's runs.

python -m benchmarks.nights [--nights 8] [--runs 20000] [--step-days 3] [--history 0]

Each night brings a day of production runs. Every few nights a new version takes the suite, and
then the traffic. The last day is yesterday.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.builds import print_builds, time_build
from benchmarks.measure import hardware
from benchmarks.workloads.history import add_history
from benchmarks.workloads.workspaces import add_traces, new_workspace

DAY_SECONDS = 86_400


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nights", type=int, default=8)
    parser.add_argument("--runs", type=int, default=20_000, help="production runs a night")
    parser.add_argument("--suite", type=int, default=500, help="tasks that each version takes")
    parser.add_argument("--version-nights", type=int, default=3, help="nights that a version lasts")
    parser.add_argument("--step-days", type=int, help="days of step detail to publish; else all")
    parser.add_argument("--history", type=int, default=0, help="earlier days, copied from night 1")
    options = parser.parse_args()
    print(hardware())
    config = f"warehouse: {{step_days: {options.step_days}}}\n" if options.step_days else ""
    first_day = int(time.time()) // DAY_SECONDS - options.nights
    builds, runs = {}, 0
    with TemporaryDirectory() as folder:
        root = new_workspace(Path(folder, "nights"), config)
        for night in range(options.nights):
            releases, age = divmod(night, options.version_nights)
            version = f"v{releases + 1}"
            day = {"versions": (version,), "start_ns": (first_day + night) * DAY_SECONDS * 10**9}
            if age == 0:
                runs += add_traces(root, version, options.suite, **day).runs
            traffic = {"has_tasks": False, "first_task": runs, **day}
            runs += add_traces(root, f"night-{night}", options.runs, **traffic).runs
            name = f"{night + 1} ({version})" if age == 0 else str(night + 1)
            builds[name] = time_build(root, runs)
            print(f"Night {name}: {runs:,} runs in all, {builds[name].seconds:.1f} s", flush=True)
            if night == 0 and options.history:
                runs += add_history(root, options.history)
    print_builds(builds)


if __name__ == "__main__":
    main()
