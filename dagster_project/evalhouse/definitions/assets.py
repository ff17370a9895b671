"""Each step of a build as one op, with an asset for each raw or published table that it makes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import dagster as dg

from evalhouse.core.storage.connections import delete_derived
from evalhouse.core.workspace import Workspace
from evalhouse.definitions.dbt import Models
from evalhouse.definitions.privacy import forget_naming_pages, forget_quoting_runs
from evalhouse.definitions.resources import WorkspaceParam
from evalhouse.definitions.selection import PUBLISH, refuse_part_of_a_build
from evalhouse.pipeline.dbt import load_manifest
from evalhouse.pipeline.steps import DbtStep, PythonStep, steps_of
from evalhouse.present.report.markdown import VERDICT

_Results = Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]
_Work = Callable[[dg.AssetExecutionContext, Workspace], _Results]
_SETTINGS = "settings"
_SETTINGS_CONFIG = {
    "full_refresh": dg.Field(bool, False, description="Derive everything from the raw tables.")
}


def build_assets(workspace: Workspace) -> list[dg.AssetsDefinition]:
    manifest = load_manifest(workspace)
    ops: list[dg.AssetsDefinition] = []
    steps = steps_of(workspace)
    names = [step.name for step in steps]
    for step in steps:
        if isinstance(step, DbtStep):
            models = Models(step, manifest)
            ops.append(_op(step, names, models.build, models.specs, models.check_specs))
        else:
            deps = _ends_of(ops) if step.name == PUBLISH else list(map(_key, step.reads))
            ops.append(_op(step, names, partial(_run, step), _specs(step, deps)))
    return ops


def _op(
    step: PythonStep | DbtStep,
    names: Sequence[str],
    work: _Work,
    specs: Sequence[dg.AssetSpec],
    check_specs: Sequence[dg.AssetCheckSpec] = (),
) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=step.name,
        specs=specs,
        check_specs=check_specs,
        config_schema=_SETTINGS_CONFIG if step.name == _SETTINGS else None,
        op_tags={"dagster/priority": -names.index(step.name)},  # keeps to the order of the list
        can_subset=True,  # or Dagster would refuse a selection itself, and name no remedy
    )
    def op(context: dg.AssetExecutionContext, workspace: WorkspaceParam) -> _Results:
        refuse_part_of_a_build(context, names)
        yield from work(context, workspace)

    return op


def _key(name: str) -> dg.AssetKey:
    return dg.AssetKey(name.split("/"))


def _ends_of(ops: Sequence[dg.AssetsDefinition]) -> list[dg.AssetKey]:
    """The assets that no other one reads. To depend on them is to depend on all."""
    specs = [spec for op in ops for spec in op.specs]
    read = {dep.asset_key for spec in specs for dep in spec.deps}
    return [spec.key for spec in specs if spec.key not in read]


def _specs(step: PythonStep, deps: Sequence[dg.AssetKey]) -> list[dg.AssetSpec]:
    return [
        dg.AssetSpec(
            _key(name),
            deps=deps,
            description=step.run.__doc__,
            group_name=step.group,
            kinds={"python", "duckdb"},
            skippable=True,
        )
        for name in step.makes or [step.name]
    ]


def _run(step: PythonStep, context: dg.AssetExecutionContext, workspace: Workspace) -> _Results:
    if step.name == _SETTINGS and context.op_execution_context.op_config["full_refresh"]:
        delete_derived(workspace)
    done = step.run(workspace)
    if step.name == _SETTINGS:  # it is now known whether this build erases or redacts anew
        forget_quoting_runs(context.instance, workspace)
    if step.name == "expired_text":
        forget_naming_pages(context.instance, workspace)
    for key in sorted(context.selected_asset_keys):
        facts = {**done.facts, **done.tables.get(key.to_user_string(), {})}
        yield dg.MaterializeResult(asset_key=key, metadata=_metadata(facts))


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
