"""Upgrades a workspace that an earlier commit built, undisturbed and with kills.

python -m benchmarks.upgrades COMMIT [--kills 10]

The input files are deleted first, so all must come from what was stored. Half of the kills fall in
the first eighth of the build, where the migration is.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import kills
from benchmarks.measure import EVALHOUSE
from tests.support.project import Project

_CHAIN = 5
_KEPT = {
    "runs": "select run_id, agent_version, task_id, final_output, cost_usd from eval_records",
    "scores": "select run_id, metric, value from run_metrics where not metric ^@ 'grade.'",
    "labels": "select run_id, criterion, reviewer, score from human_labels",
    "spans": "select run_id, span_id, input, output from trace_spans",
    "decisions": "select decision_id, verdict from release_decisions",
}


def built_by(commit: str, folder: Path) -> Project:
    code, project = folder / "code", Project(folder / "workspace", **kills.CONFIG)
    subprocess.run(["git", "archive", "-o", archive := folder / "code.tar", commit], check=True)
    shutil.unpack_archive(archive, code, filter="data")
    former = {**os.environ, "PYTHONPATH": str(code / "dagster_project")}
    for night in range(2):
        kills.write_night(project, night)
        command = [*EVALHOUSE, "build", "-w", project.root]
        subprocess.run(command, env=former, cwd=code, stdout=subprocess.DEVNULL, check=True)
    shutil.rmtree(project.root / "inbox")
    return project


def faults_of_upgrade(commit: str, folder: Path, kill_count: int) -> list[str]:
    project = built_by(commit, folder)
    start, before = project.copy(folder / "start"), kills.published(project)
    kept = {name: set(project.rows(query)) for name, query in _KEPT.items()}
    counts, seconds = kills.raw_counts(project), kills.build(project)
    if (after := kills.published(project)).keys() == before.keys():
        raise RuntimeError(f"{commit} has the same tables, so there was nothing to upgrade.")
    night = kills.Night("upgrade", start, before, after, kills.raw_counts(project), seconds)
    faults = [
        f"{len(lost)} of {len(rows)} {name} differ, such as {min(lost, key=repr)}."
        for name, rows in kept.items()
        if (lost := rows - set(project.rows(_KEPT[name])))
    ]
    faults += [
        f"raw.{name} has shrunk." for name in counts if night.raw_counts[name] < counts[name]
    ]
    chance = random.Random(0)
    shares = [round(chance.random() ** 3, 3) for _ in range(kill_count)]
    for first in range(0, kill_count, _CHAIN):
        faults += kills.disturb(folder, night, sorted(shares[first : first + _CHAIN]))[1]
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--kills", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        faults = faults_of_upgrade(options.commit, Path(folder), options.kills)
    print(*faults, f"{len(faults)} faults", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
