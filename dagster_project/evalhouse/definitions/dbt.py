"""The dbt models as assets, and their tests as asset checks."""

from collections.abc import Iterator, Mapping
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtTranslator, DagsterDbtTranslatorSettings, dbt_assets

from evalhouse.core.progress import tracking
from evalhouse.core.workspace import Workspace
from evalhouse.definitions.resources import WorkspaceParam
from evalhouse.pipeline.dbt import load_manifest, raise_on_failure
from evalhouse.pipeline.deriving import RECORD_FOLDERS, RUN_FOLDERS, derive_records, derive_runs

_STAGES = {
    "dbt_runs": (RUN_FOLDERS, derive_runs),
    "dbt_records": (RECORD_FOLDERS, derive_records),
}
_UNIQUE_ID = "dagster_dbt/unique_id"


class _Translator(DagsterDbtTranslator):
    def get_group_name(self, dbt_resource_props: Mapping[str, Any]) -> str:
        return str(dbt_resource_props["fqn"][1])  # the folder under models/


# One Python step can write several of dbt's source tables.
_TRANSLATOR = _Translator(DagsterDbtTranslatorSettings(enable_duplicate_source_asset_keys=True))


def model_assets(workspace: Workspace) -> list[dg.AssetsDefinition]:
    manifest = load_manifest(workspace)
    return [_stage(name, manifest) for name in _STAGES]


def _stage(name: str, manifest: dict[str, Any]) -> dg.AssetsDefinition:
    folders, derive = _STAGES[name]
    selection = " ".join(f"evalhouse.{folder}" for folder in folders)

    @dbt_assets(manifest=manifest, select=selection, name=name, dagster_dbt_translator=_TRANSLATOR)
    def stage(
        context: dg.AssetExecutionContext, workspace: WorkspaceParam
    ) -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]:
        models = {
            spec.metadata[_UNIQUE_ID]: spec.key
            for spec in context.assets_def.specs
            if spec.key in context.selected_asset_keys
        }
        checks = {
            spec.metadata[_UNIQUE_ID]: spec.key
            for spec in context.assets_def.check_specs
            if spec.key in context.selected_asset_check_keys
        }
        nodes = [manifest["nodes"][unique_id]["name"] for unique_id in [*models, *checks]]
        with tracking(f"Deriving {name.removeprefix('dbt_')}", len(nodes)) as advance:
            results = derive(workspace, nodes, lambda: advance(1))
        for result in results:
            unique_id, seconds = result.node.unique_id, round(result.execution_time, 3)
            if unique_id in models and result.status == "success":
                yield dg.MaterializeResult(
                    asset_key=models[unique_id], metadata={"seconds": seconds}
                )
            elif unique_id in checks and result.status != "skipped":
                yield dg.AssetCheckResult(
                    asset_key=checks[unique_id].asset_key,
                    check_name=checks[unique_id].name,
                    passed=result.status == "pass",
                    metadata={"failing_rows": result.failures},
                )
        raise_on_failure(results)

    return stage
