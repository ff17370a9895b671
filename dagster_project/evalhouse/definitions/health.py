"""Whether input still arrives, and arrives whole, as checks that warn."""

from collections.abc import Iterator

import dagster as dg

from evalhouse.analyse.health.checks import CHECKS
from evalhouse.core.storage.connections import open_working
from evalhouse.definitions.resources import WorkspaceParam
from evalhouse.ingest.redaction import redactor_of


@dg.multi_asset_check(
    specs=[
        dg.AssetCheckSpec(check.__name__, asset="input_loads", description=check.__doc__)
        for check in CHECKS
    ],
    op_tags={"dagster/priority": 1},
)
def input_health(workspace: WorkspaceParam) -> Iterator[dg.AssetCheckResult]:
    with open_working(workspace) as db:
        found = {check.__name__: "\n".join(check(db, workspace)) for check in CHECKS}
    for name, warnings in found.items():
        yield dg.AssetCheckResult(
            check_name=name,
            passed=not warnings,
            severity=dg.AssetCheckSeverity.WARN,
            description=redactor_of(workspace).text(warnings) or None,
        )
