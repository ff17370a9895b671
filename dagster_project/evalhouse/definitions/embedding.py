"""A workspace as part of a team's own Dagster project."""

import re
from collections.abc import Iterable
from pathlib import Path

import dagster as dg

from evalhouse.core.errors import EvalhouseError
from evalhouse.core.workspace import Workspace
from evalhouse.definitions.lineage import Lineage
from evalhouse.definitions.results import Results, results_of, selected_keys
from evalhouse.pipeline.build import build
from evalhouse.pipeline.outcomes import Outcome, run_every_step

Upstream = str | list[str] | dg.AssetKey | dg.AssetSpec | dg.AssetsDefinition


def workspace_definitions(
    folder: str | Path, *, prefix: str, after: Iterable[Upstream] = ()
) -> dg.Definitions:
    """A workspace's assets and checks, and the job `PREFIX_build`, for `Definitions.merge`.

    They bring no executor, resource or schedule into the project.

    Args:
        folder: The workspace.
        prefix: The first part of each asset's key, as in `["support", "eval_records"]`.
        after: The team's assets that write the workspace's input.
    """
    if not re.fullmatch(r"[A-Za-z0-9_]+", prefix):
        raise EvalhouseError(f"The prefix '{prefix}' may hold only letters, digits and _.")
    assets = _whole_build(Workspace.open(Path(folder)), prefix, list(after))
    job = dg.define_asset_job(
        f"{prefix}_build",
        selection=dg.AssetSelection.assets(assets),
        description="Brings the evalhouse warehouse up to date.",
        executor_def=dg.in_process_executor,
    )
    return dg.Definitions(assets=[assets], jobs=[job])


def _whole_build(defined: Workspace, prefix: str, after: list[Upstream]) -> dg.AssetsDefinition:
    """One op for all the steps, so that any executor runs them in order and under one lock."""
    lineage = Lineage(defined, prefix)
    specs = [
        spec.replace_attributes(group_name=f"{prefix}_{spec.group_name}", deps=spec.deps or after)
        for spec in lineage.all_assets()
    ]

    @dg.multi_asset(
        name=f"{prefix}_warehouse",
        specs=specs,
        check_specs=lineage.all_checks(),
        can_subset=True,  # any selection runs the whole build
    )
    def op(context: dg.AssetExecutionContext) -> Results:
        outcomes: list[Outcome] = []
        workspace = Workspace.open(defined.root)  # anew, for the config as it is now
        build(workspace, lambda each: outcomes.extend(run_every_step(each)), force=True)
        # Only now is the warehouse published, for whatever these results set off.
        for outcome in outcomes:
            yield from results_of(outcome.without_private_text(), lineage, selected_keys(context))

    return op
