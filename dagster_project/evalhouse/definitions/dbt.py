"""The dbt models as assets, and their tests as asset checks."""

from collections.abc import Iterator, Mapping
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtTranslator, DagsterDbtTranslatorSettings, dbt_assets

from evalhouse.definitions.resources import WorkspaceParam
from evalhouse.pipeline.dbt import raise_on_failure
from evalhouse.pipeline.steps import DbtStep

_UNIQUE_ID = "dagster_dbt/unique_id"


class _Translator(DagsterDbtTranslator):
    def get_group_name(self, dbt_resource_props: Mapping[str, Any]) -> str:
        return str(dbt_resource_props["fqn"][1])  # the folder under models/

    def get_asset_key(self, dbt_resource_props: Mapping[str, Any]) -> dg.AssetKey:
        step = {"grading": "python_graders", "feedback": "extracted_signals"}.get(
            dbt_resource_props.get("source_name", "")
        )
        return dg.AssetKey(step) if step else super().get_asset_key(dbt_resource_props)


# One Python step can write several of dbt's source tables.
_TRANSLATOR = _Translator(DagsterDbtTranslatorSettings(enable_duplicate_source_asset_keys=True))


def model_assets(
    step: DbtStep, manifest: dict[str, Any], tags: dict[str, int]
) -> dg.AssetsDefinition:
    @dbt_assets(
        manifest=manifest,
        select=" ".join(f"evalhouse.{folder}" for folder in step.folders),
        name=step.name,
        dagster_dbt_translator=_TRANSLATOR,
        op_tags=tags,
    )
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
        results = step.results(workspace)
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
