"""How far the people who label runs agree."""

import dagster as dg

from evalhouse.analyse.agreement import write_agreement
from evalhouse.core.storage.connections import open_working
from evalhouse.definitions.resources import WorkspaceParam


@dg.asset(deps=["human_labels", "agent_runs"], group_name="analysis", kinds={"python", "duckdb"})
def reviewer_agreement(workspace: WorkspaceParam) -> dg.MaterializeResult[None]:
    """One row per criterion and month, beside `reviewer_pairs` and `label_disagreements`."""
    with open_working(workspace) as db:
        return dg.MaterializeResult(metadata={"disagreements": write_agreement(db)})


ASSETS = (reviewer_agreement,)
