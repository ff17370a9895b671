"""A team's own tables and models as assets."""

from collections.abc import Callable
from graphlib import TopologicalSorter

import dagster as dg

from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.own.files import table_paths
from evalhouse.pipeline.own.plan import plan_of
from evalhouse.pipeline.own.project import reached
from evalhouse.pipeline.own.tables import table_name


def own_assets(
    workspace: Workspace, key: Callable[[str], dg.AssetKey], earlier: list[dg.AssetSpec]
) -> list[dg.AssetSpec]:
    """The assets under `tables/` and `models/`. Each follows those that it reads.

    Args:
        earlier: evalhouse's assets that they can read.
    """
    tables = {f"tables/{table_name(path)}": path for path in table_paths(workspace)}
    models = {each.key: each for each in plan_of(workspace).models}
    inlined = {name: each.parents for name, each in models.items() if each.is_ephemeral}
    models = {name: each for name, each in models.items() if name not in inlined}
    known = {*(spec.key for spec in earlier), *map(key, [*tables, *models])}

    def spec(name: str, description: str, kind: str, reads: set[str]) -> dg.AssetSpec:
        return dg.AssetSpec(
            key(name),
            deps=[each for each in map(key, sorted(reads)) if each in known],
            description=description,
            group_name="own",
            kinds={kind, "duckdb"},
            skippable=True,
        )

    specs = [
        *(spec(name, f"The rows of {path}.", "python", set()) for name, path in tables.items()),
        *(
            spec(name, each.description or each.path, "dbt", reached(each.parents, inlined))
            for name, each in models.items()
        ),
    ]
    by_key = {each.key: each for each in specs}
    order = TopologicalSorter({each.key: [dep.asset_key for dep in each.deps] for each in specs})
    return [by_key[each] for each in order.static_order() if each in by_key]
