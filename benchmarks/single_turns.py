"""Measures what the support for conversations costs a build whose runs have one turn each.

python -m benchmarks.single_turns [--runs 20000]

Two builds differ by more noise than that, so this takes shares of one build's CPU time: linking
traces, listing earlier turns, and the model `conversations`. It cannot separate the joins that
other models make with those tables, which are empty here.
"""

import argparse
import os
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

from benchmarks.builds import print_table, published_value
from benchmarks.measure import hardware
from benchmarks.workloads.workspaces import add_traces, new_workspace
from evalhouse.cli.dagster_job import run_plainly
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.graders import batch
from evalhouse.pipeline import deriving
from evalhouse.pipeline.build import build
from evalhouse.pipeline.dbt import build_models, load_manifest
from evalhouse.pipeline.turns import joining

# Each task has one run of each version, so as a conversation's id it joins nothing.
CASES = {
    "no conversation id": ("", False),
    "an id on each run": (
        "sources: [{path: inbox/traces, fields: {conversation_id: task_id}}]\n",
        True,
    ),
}
PARTS = ("find_links", "list_turns", "conversations")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20_000)
    runs = parser.parse_args().runs
    print(hardware())
    rows = []
    for name, (config, has_ids) in CASES.items():
        with TemporaryDirectory() as folder:
            root = new_workspace(Path(folder) / "workspace", config)
            add_traces(root, "night", runs)
            whole, spent = _build(Workspace.open(root))
            if published_value(root, "select count(*) from conversations") != runs * has_ids:
                raise RuntimeError("The runs do not have the conversation ids that were meant.")
        seconds = [spent[part] for part in PARTS]
        rows.append([name, *(f"{s:.2f}" for s in (*seconds, whole)), f"{sum(seconds) / whole:.1%}"])
    print_table(["CPU s", *PARTS, "the build", "share"], *rows)


def _build(workspace: Workspace) -> tuple[float, dict[str, float]]:
    """The CPU seconds of the build, without its imports, and of each part and dbt model."""
    spent = defaultdict[str, float](float)

    def timed(module: object, name: str) -> Any:
        function = getattr(module, name)

        def call(*arguments: Any, **options: Any) -> Any:
            spent[name] -= time.process_time()
            result = function(*arguments, **options)
            spent[name] += time.process_time()
            return result

        return mock.patch.object(module, name, call)

    def timed_models(
        workspace: Workspace, names: Collection[str], on_finish: Callable[[], None]
    ) -> list[Any]:
        ends = [time.process_time()]  # dbt runs one model at a time
        results = build_models(workspace, names, lambda: ends.append(time.process_time()))
        for result, start, end in zip(results, ends, ends[1:], strict=False):
            spent[result.node.name] += end - start
        return results

    load_manifest(workspace)
    before = sum(os.times()[:4])
    with (
        timed(joining, "find_links"),
        timed(batch, "list_turns"),
        mock.patch.object(deriving, "build_models", timed_models),
    ):
        build(workspace, run_plainly)
    return sum(os.times()[:4]) - before, spent


if __name__ == "__main__":
    main()
