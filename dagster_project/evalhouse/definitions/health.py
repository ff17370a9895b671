"""Whether input still arrives, and arrives whole, as checks that warn."""

from collections.abc import Iterator

import dagster as dg

from evalhouse.analyse.health.checks import CHECKS
from evalhouse.analyse.health.tables import write_tables
from evalhouse.core.storage.connections import open_working
from evalhouse.definitions.resources import WorkspaceParam
from evalhouse.ingest.redaction import redactor_of

_INPUTS = [
    "agent_runs",
    "loaded_files",
    "human_labels",
    "llm_judge_results",
    "user_feedback_signals",
]


@dg.asset(
    deps=_INPUTS,
    group_name="health",
    kinds={"python", "duckdb"},
    check_specs=[
        dg.AssetCheckSpec(check.__name__, asset="input_loads", description=check.__doc__)
        for check in CHECKS
    ],
)
def input_loads(
    workspace: WorkspaceParam,
) -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]:
    """One row per load and kind of input, beside `unmatched_records`."""
    with open_working(workspace) as db:
        write_tables(db)
        found = {check.__name__: "\n".join(check(db, workspace)) for check in CHECKS}
    yield dg.MaterializeResult()
    for name, warnings in found.items():
        yield dg.AssetCheckResult(
            check_name=name,
            passed=not warnings,
            severity=dg.AssetCheckSeverity.WARN,
            description=redactor_of(workspace).text(warnings) or None,
        )


ASSETS = (input_loads,)
