"""Each step of a build as one op, with an asset for each table that it makes."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import dagster as dg

from evalhouse.core.errors import EvalhouseError
from evalhouse.core.storage.connections import delete_derived
from evalhouse.core.workspace import Workspace
from evalhouse.definitions.dbt import model_assets
from evalhouse.definitions.privacy import forget_quoting_runs
from evalhouse.definitions.resources import WorkspaceParam
from evalhouse.pipeline.dbt import load_manifest
from evalhouse.pipeline.steps import STEPS, DbtStep, PythonStep
from evalhouse.present.report.markdown import VERDICT


def build_assets(workspace: Workspace) -> list[dg.AssetsDefinition]:
    assets: list[dg.AssetsDefinition] = []
    for position, step in enumerate(STEPS):
        tags = {"dagster/priority": -position}  # so that Dagster keeps to the order of the list
        if isinstance(step, DbtStep):
            assets.append(model_assets(step, load_manifest(workspace), tags))
        else:
            assets.append(_python_assets(step, tags, earlier=[*assets]))
    return assets


def _python_assets(
    step: PythonStep, tags: dict[str, int], earlier: list[dg.AssetsDefinition]
) -> dg.AssetsDefinition:
    names = step.makes or (step.name,)
    deps = [dg.AssetKey.from_user_string(name) for name in step.reads]
    parents = {key: each.asset_deps[key] for each in earlier for key in each.keys}
    if step.name == "warehouse":
        deps = sorted(parents.keys() - set().union(*parents.values()))

    @dg.multi_asset(
        name=step.name,
        specs=[
            dg.AssetSpec(
                name.split("/"), deps=deps, description=step.run.__doc__, kinds={"python", "duckdb"}
            )
            for name in names
        ],
        group_name=step.group,
        op_tags=tags,
        config_schema={"full_refresh": dg.Field(bool, False)} if step.name == "settings" else None,
    )
    def assets(
        context: dg.AssetExecutionContext, workspace: WorkspaceParam
    ) -> Iterator[dg.MaterializeResult[None]]:
        if step.name == "settings" and context.op_execution_context.op_config["full_refresh"]:
            delete_derived(workspace)
        if step.name == "expired_text":
            forget_quoting_runs(context.instance, workspace)
        if step.name == "warehouse":
            ran = context.instance.all_logs(context.run.run_id, dg.DagsterEventType.STEP_SUCCESS)
            selection = context.run.asset_selection
            if len(ran) < len(earlier) or (selection and not parents.keys() <= selection):
                raise EvalhouseError(
                    "Only a whole build is published, since its tables must agree with each other. "
                    "Materialize all assets, or run `evalhouse build`."
                )
        done = step.run(workspace)
        for name in names:
            metadata = _metadata({**done.facts, **done.tables.get(name, {})})
            yield dg.MaterializeResult(asset_key=name.split("/"), metadata=metadata)

    return assets


def _metadata(facts: Mapping[str, Any]) -> dict[str, Any]:
    metadata: dict[str, Any] = {}
    for name, value in facts.items():
        if name == "page":
            for title, text in value.items():
                metadata[title] = text if title == VERDICT else dg.MetadataValue.md(text)
        elif isinstance(value, Path):
            metadata[name] = dg.MetadataValue.path(value)
        else:
            metadata["dagster/row_count" if name == "rows" else name] = value
    return metadata
