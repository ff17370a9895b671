"""dbt's published models as assets, and their tests as asset checks."""

from collections.abc import Callable, Container
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtTranslator

from evalhouse.pipeline.dbt import is_published

_TRANSLATOR = DagsterDbtTranslator()
_Node = dict[str, Any]


class Models:
    """The models of a manifest. Those in the scratch database are no assets: lineage skips them.

    A source names the asset that writes it in its `meta.dagster.asset_key`.
    """

    def __init__(self, manifest: dict[str, Any], key: Callable[[str], dg.AssetKey]) -> None:
        self._nodes: dict[str, _Node] = manifest["nodes"] | manifest["sources"]
        self._key = key

    def assets_in(self, folders: Container[str]) -> list[dg.AssetSpec]:
        return [self._spec(node) for node in self._in(folders) if is_published(node)]

    def tests_in(self, folders: Container[str]) -> list[dg.AssetCheckSpec]:
        return [
            dg.AssetCheckSpec(node["name"], asset=self._key(model["name"]))
            for node in self._in(folders)
            if (model := self._nodes.get(node.get("attached_node", ""))) and is_published(model)
        ]

    def _in(self, folders: Container[str]) -> list[_Node]:
        return [node for node in self._nodes.values() if node["fqn"][1] in folders]

    def _spec(self, node: _Node) -> dg.AssetSpec:
        return dg.AssetSpec(
            self._key(node["name"]),
            deps=[self._key(name) for name in sorted(self._parents(node))],
            description=_TRANSLATOR.get_description(node),
            metadata=_TRANSLATOR.get_metadata(node),
            group_name=node["fqn"][1],  # the folder under models/
            kinds={"dbt", "duckdb"},
            skippable=True,
        )

    def _parents(self, node: _Node) -> set[str]:
        """The nearest assets that a model reads, directly or through scratch models."""
        found, waiting, seen = set(), [*node["depends_on"]["nodes"]], set()
        while waiting:
            parent = self._nodes[id_ := waiting.pop()]
            if id_ in seen:
                continue
            seen.add(id_)
            if parent["resource_type"] == "source":
                found.add(_TRANSLATOR.get_asset_key(parent).to_user_string())
            elif is_published(parent):
                found.add(parent["name"])
            else:
                waiting += parent["depends_on"]["nodes"]
        return found
