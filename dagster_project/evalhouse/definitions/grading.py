"""Contracts, and the graders that need Python. dbt decides the rest and joins the two."""

from collections.abc import Iterator

import dagster as dg

from evalhouse.definitions.resources import WorkspaceParam
from evalhouse.pipeline.deriving import run_python_graders

TABLES = ("contracts", "run_contracts", "findings", "expired_grades")
_UPSTREAM = ("extracted_signals", "agent_runs", "tool_calls", "tasks", "run_cohorts")


@dg.multi_asset(
    specs=[
        dg.AssetSpec(["grading", name], deps=_UPSTREAM, kinds={"python", "duckdb"})
        for name in TABLES
    ],
    group_name="grades",
)
def python_graders(workspace: WorkspaceParam) -> Iterator[dg.MaterializeResult[None]]:
    """The contract of each changed run, and what the graders in Python found in it."""
    count = run_python_graders(workspace)
    for name in TABLES:
        yield dg.MaterializeResult(asset_key=["grading", name], metadata={"contracts": count})


ASSETS = (python_graders,)
