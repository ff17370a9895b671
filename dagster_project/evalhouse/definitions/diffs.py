"""Where each candidate's paths part from its baseline's."""

from collections.abc import Iterator

import dagster as dg

from evalhouse.analyse.diffs.nightly import update_diffs
from evalhouse.analyse.diffs.table import SCHEMAS
from evalhouse.core.storage.connections import open_working
from evalhouse.core.versions import default_pairs
from evalhouse.definitions.resources import WorkspaceParam

_INPUTS = ["eval_records", "run_metrics", "agent_runs", "trace_spans", "tool_calls", "tasks"]


@dg.multi_asset(
    specs=[dg.AssetSpec(name, deps=_INPUTS, kinds={"python", "duckdb"}) for name in SCHEMAS],
    group_name="analysis",
)
def trace_diffs(workspace: WorkspaceParam) -> Iterator[dg.MaterializeResult[None]]:
    """For each pair of versions and task: what got worse, and where the paths first diverge."""
    with open_working(workspace) as db:
        compared = update_diffs(db, workspace, default_pairs(db, workspace.config.release.baseline))
        counts = {name: len(db.table(name)) for name in SCHEMAS}
    for name, count in counts.items():
        metadata = {"dagster/row_count": count, "tasks_compared": compared}
        yield dg.MaterializeResult(asset_key=name, metadata=metadata)


ASSETS: tuple[dg.AssetsDefinition, ...] = (trace_diffs,)
