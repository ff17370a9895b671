"""What a team's own models add to a small build, in CPU seconds.

Run as: python -m benchmarks.models
"""

import tempfile
import time
from pathlib import Path

from benchmarks.builds import print_table
from benchmarks.workloads.workspaces import add_traces, new_workspace
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.build import build
from evalhouse.pipeline.outcomes import run_every_step

_RUNS = "{{ ref('eval_records') }}"
_MODELS = {
    "joined": f"select * from {_RUNS} left join {{{{ source('tables', 'costs') }}}} using (run_id)",
    "by_version": "select agent_version, sum(cost) as cost from {{ ref('joined') }} group by 1",
    "means": "select metric, mean from {{ ref('eval_aggregates') }}",
    "metrics/paid": "select run_id, coalesce(cost, 0) as value from {{ ref('joined') }}",
    "metrics/calls": f"select run_id, tool_call_count as value from {_RUNS}",
}


def cpu_seconds(root: Path) -> list[str]:
    """Of one build in this process: its two steps for models, and all of it."""
    spent = {}

    def run(workspace: Workspace) -> None:
        last = time.process_time()
        for outcome in run_every_step(workspace):
            spent[outcome.step], last = (now := time.process_time()) - last, now

    build(Workspace.open(root), run, force=True)
    return [f"{spent['own_metrics'] + spent['own_models']:.2f}", f"{sum(spent.values()):.2f}"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = new_workspace(Path(folder) / "workspace")
        add_traces(root, "runs", 1000)
        cpu_seconds(root)
        rows = [["no models", *cpu_seconds(root)]]
        files = {f"models/{name}.sql": sql for name, sql in _MODELS.items()}
        costs = "".join(f"run-{number},{number}.50\n" for number in range(1000))
        for name, content in (files | {"tables/costs.csv": f"run_id,cost\n{costs}"}).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(content)
        rows += [[name, *cpu_seconds(root)] for name in ("five new models", "the same again")]
        (root / "models/means.sql").write_text(f"{_MODELS['means']} where cohort = 'all'")
        rows.append(["one of them edited", *cpu_seconds(root)])
    print_table(["CPU seconds", "for models", "all steps"], *rows)


if __name__ == "__main__":
    main()
