"""dbt's published models as assets, and their tests as asset checks."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtTranslator

from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.dbt import raise_on_failure
from evalhouse.pipeline.steps import STEPS, DbtStep, PythonStep

_TRANSLATOR = DagsterDbtTranslator()
_PYTHON_TABLES = {name for step in STEPS if isinstance(step, PythonStep) for name in step.makes}
# The step that writes each of these sources. They are scratch tables, with no asset of their own.
_STEP_OF_SOURCE = {"grading": "python_graders", "feedback": "extracted_signals"}


class Models:
    """The models of one step. Those in the scratch database are no assets: lineage skips them."""

    def __init__(self, step: DbtStep, manifest: dict[str, Any]) -> None:
        self._step, self._manifest = step, manifest
        self._nodes = manifest["nodes"] | manifest["sources"]
        own = {id_: n for id_, n in manifest["nodes"].items() if n["fqn"][1] in step.folders}
        self._assets = {id_: self._spec(node) for id_, node in own.items() if _is_published(node)}
        self._checks = {
            id_: dg.AssetCheckSpec(node["name"], asset=self._assets[node["attached_node"]].key)
            for id_, node in own.items()
            if node.get("attached_node") in self._assets
        }
        self.specs, self.check_specs = [*self._assets.values()], [*self._checks.values()]

    def build(
        self, context: dg.AssetExecutionContext, workspace: Workspace
    ) -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]:
        results = self._step.results(workspace)
        for result in (each for each in results if each.status != "skipped"):
            asset = self._assets.get(result.node.unique_id)
            check = self._checks.get(result.node.unique_id)
            if asset and asset.key in context.selected_asset_keys and result.status == "success":
                seconds = round(result.execution_time, 3)
                yield dg.MaterializeResult(asset_key=asset.key, metadata={"seconds": seconds})
            elif check and check.key in context.selected_asset_check_keys:
                yield dg.AssetCheckResult(
                    asset_key=check.asset_key,
                    check_name=check.name,
                    passed=result.status == "pass",
                    metadata={"failing_rows": result.failures},
                )
        raise_on_failure(results)

    def _spec(self, node: dict[str, Any]) -> dg.AssetSpec:
        return dg.AssetSpec(
            _TRANSLATOR.get_asset_key(node),
            deps=sorted(self._parents(node)),
            description=_TRANSLATOR.get_description(node),
            metadata=_TRANSLATOR.get_metadata(node),
            group_name=node["fqn"][1],  # the folder under models/
            kinds={"dbt", "duckdb"},
            skippable=True,
        )

    def _parents(self, node: dict[str, Any]) -> set[dg.AssetKey]:
        """The nearest assets that a model reads, directly or through scratch models."""
        found, waiting, seen = set(), [*node["depends_on"]["nodes"]], set()
        while waiting:
            parent = self._nodes[id_ := waiting.pop()]
            if id_ in seen:
                continue
            seen.add(id_)
            if parent["resource_type"] == "source":
                found.add(_source_key(parent))
            elif _is_published(parent):
                found.add(_TRANSLATOR.get_asset_key(parent))
            else:
                waiting += parent["depends_on"]["nodes"]
        return found


def _is_published(node: dict[str, Any]) -> bool:
    is_stored = node["resource_type"] == "model" and node["config"]["materialized"] != "ephemeral"
    return bool(is_stored and node["database"] == "warehouse")


def _source_key(source: dict[str, Any]) -> dg.AssetKey:
    if source["database"] == "warehouse" and source["name"] in _PYTHON_TABLES:
        return dg.AssetKey(source["name"])
    step = _STEP_OF_SOURCE.get(source["source_name"])
    return dg.AssetKey(step) if step else _TRANSLATOR.get_asset_key(source)
