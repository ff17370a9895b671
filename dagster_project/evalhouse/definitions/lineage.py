"""The assets and checks of each build step, and what each asset is made from."""

from collections.abc import Iterable
from typing import Any

import dagster as dg

from evalhouse.analyse.notices.checks import CHECKS
from evalhouse.core.workspace import Workspace
from evalhouse.definitions.dbt import Models
from evalhouse.definitions.own import own_assets
from evalhouse.pipeline.dbt import load_manifest
from evalhouse.pipeline.outcomes import CHECKED_FOR_HEALTH
from evalhouse.pipeline.steps import OWN_MODELS, DbtStep, PythonStep, steps_of

PUBLISH = "warehouse"
"""The step that publishes. It needs every step before it."""


class Lineage:
    """An asset for each raw or published table, and for each step that makes no table.

    Attributes:
        assets: By the name of their step. So are `tests`, which are dbt's.
    """

    def __init__(self, workspace: Workspace, prefix: str | None = None) -> None:
        self._prefix = [prefix] if prefix else []
        self.steps = steps_of(workspace)
        self.assets: dict[str, list[dg.AssetSpec]] = {}
        self.tests: dict[str, list[dg.AssetCheckSpec]] = {}
        models = Models(load_manifest(workspace), self.key)
        for step in self.steps:
            if isinstance(step, DbtStep):
                assets, tests = models.assets_in(step.folders), models.tests_in(step.folders)
            else:
                assets, tests = self._assets_of(step), []
            if step.name == OWN_MODELS:
                # Dagster skips an op if an asset that it reads was not made, as a broken model is
                # not. So only the step's own asset, which is always made, reads them.
                own = own_assets(workspace, self.key, self.all_assets())
                assets = [*own, assets[0].merge_attributes(deps=[each.key for each in own])]
            self.assets[step.name], self.tests[step.name] = assets, tests

    def key(self, name: str) -> dg.AssetKey:
        """The key of a table or step, such as `eval_records` or `raw/spans`."""
        return dg.AssetKey([*self._prefix, *name.split("/")])

    def all_assets(self) -> list[dg.AssetSpec]:
        return [spec for specs in self.assets.values() for spec in specs]

    def all_checks(self) -> list[dg.AssetCheckSpec]:
        return [*(spec for specs in self.tests.values() for spec in specs), *self.health_checks()]

    def health_checks(self, **options: Any) -> list[dg.AssetCheckSpec]:
        asset = self.key(CHECKED_FOR_HEALTH)
        return [
            dg.AssetCheckSpec(check.__name__, asset=asset, description=check.__doc__, **options)
            for check in CHECKS
        ]

    def _assets_of(self, step: PythonStep) -> list[dg.AssetSpec]:
        is_last = step.name == PUBLISH
        deps = _ends_of(self.all_assets()) if is_last else list(map(self.key, step.reads))
        return [
            dg.AssetSpec(
                self.key(name),
                deps=deps,
                description=step.run.__doc__,
                group_name=step.group,
                kinds={"python", "duckdb"},
                skippable=True,
            )
            for name in step.makes or [step.name]
        ]


def _ends_of(specs: Iterable[dg.AssetSpec]) -> list[dg.AssetKey]:
    """The assets that no other one reads. To depend on them is to depend on all."""
    parents = {spec.key: [dep.asset_key for dep in spec.deps] for spec in specs}
    read = set().union(*parents.values())
    return [key for key in parents if key not in read]
