"""The labelling page, from Enter to the next run: `python -m benchmarks.review_page`."""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.measure import EVALHOUSE
from benchmarks.workloads.otlp import write_otlp
from evalhouse.core.config.rubric import default_rubric
from evalhouse.core.storage.connections import open_published
from evalhouse.core.workspace import Workspace
from tests.support.browser import launch_chromium
from tests.support.review_page import press, serving

TARGET_MS = 200
LABELLED_SHARE = 0.02
# Both count from the form's submission, so they include saving the labels and the redirect.
_TIMINGS = """() => {
    const [entry] = performance.getEntriesByType("navigation");
    return [entry.responseEnd, entry.domContentLoadedEventEnd];
}"""


def make_workspace(root: Path, runs: int) -> None:
    """A queue of 100, beside synthetic labels on other runs."""
    for folder in ("traces", "labels"):
        (root / "inbox" / folder).mkdir(parents=True)
    (root / "evalhouse.yml").touch()
    write_otlp(root / "inbox/traces/runs.jsonl", runs)
    build = [*EVALHOUSE, "build", "--workspace", root]
    subprocess.run(build, check=True, capture_output=True)
    with open_published(Workspace(root)) as db:
        labelled = db.execute(
            "select run_id from agent_runs anti join review_queue using (run_id) "
            "order by run_id limit ?",
            [int(runs * LABELLED_SHARE)],
        ).fetchall()
    (root / "inbox/labels/synthetic.jsonl").write_text(
        "".join(
            json.dumps({"run_id": run_id, "criterion": name, "score": 1, "reviewer": "synthetic"})
            + "\n"
            for (run_id,) in labelled
            for name in default_rubric()
        )
    )
    subprocess.run(build, check=True, capture_output=True)


def label_runs(root: Path, count: int) -> list[list[float]]:
    timings = []
    with serving(root, "benchmark") as address, sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page()
        page.goto(address)
        for _ in range(count):
            press(page, "1" * len(default_rubric()))
            timings.append(page.evaluate(_TIMINGS))
        assert f"{count} done today" in page.inner_text(".progress")
    return timings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--labels", type=int, default=30, help="how many runs to label")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        make_workspace(Path(folder), arguments.runs)
        timings = label_runs(Path(folder), arguments.labels)
    print(f"From Enter to the next run, with {arguments.runs:,} runs (target {TARGET_MS} ms)")
    for name, times in zip(("received", "ready for keys"), zip(*timings, strict=True), strict=True):
        median = statistics.median(times)
        print(
            f"{name:15} median {median:4.0f} ms, slowest {max(times):4.0f} ms, "
            f"{median / TARGET_MS:.2f} of the target"
        )


if __name__ == "__main__":
    main()
