"""The last step, which runs only when every other one has succeeded."""

from collections.abc import Sequence

import dagster as dg

from evalhouse.core.errors import EvalhouseError
from evalhouse.definitions.resources import WorkspaceParam
from evalhouse.pipeline.publish import publish
from evalhouse.present.report.folder import remove_reports


def publishing_asset(upstream: Sequence[dg.AssetsDefinition]) -> dg.AssetsDefinition:
    parents = {key: each.asset_deps[key] for each in upstream for key in each.keys}
    last_assets = parents.keys() - set().union(*parents.values())

    @dg.asset(deps=sorted(last_assets), group_name="publish", kinds={"duckdb"})
    def warehouse(
        context: dg.AssetExecutionContext, workspace: WorkspaceParam
    ) -> dg.MaterializeResult[None]:
        """warehouse.duckdb, swapped in by a rename."""
        steps = context.instance.all_logs(context.run.run_id, dg.DagsterEventType.STEP_SUCCESS)
        selection = context.run.asset_selection
        if len(steps) < len(upstream) or (selection and not parents.keys() <= selection):
            raise EvalhouseError(
                "Only a whole build is published, since its tables must agree with each other. "
                "Materialize all assets, or run `evalhouse build`."
            )
        remove_reports(workspace)  # so that none outlives the warehouse that it describes
        return dg.MaterializeResult(metadata={"bytes": publish(workspace)})

    return warehouse
