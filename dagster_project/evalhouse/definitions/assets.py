"""Each step of a build as one op, and the health checks as another."""

from collections.abc import Iterator
from contextlib import nullcontext

import dagster as dg

from evalhouse.core.storage.connections import delete_derived
from evalhouse.core.workspace import Workspace
from evalhouse.definitions.lineage import Lineage
from evalhouse.definitions.privacy import WARNED, forget_naming_pages, forget_quoting_runs
from evalhouse.definitions.resources import WorkspaceParam
from evalhouse.definitions.results import Results, results_of, selected_keys
from evalhouse.definitions.selection import refuse_part_of_a_build
from evalhouse.pipeline.notify.telling import tell_news, telling_of_failure
from evalhouse.pipeline.outcomes import HEALTH, check_health, run_step
from evalhouse.pipeline.steps import OWN_MODELS, DbtStep, PythonStep

BY_COMMAND = "evalhouse/by_command"
"""The tag of a run that a command started, and whose news that command tells."""

_SETTINGS = "settings"
_SETTINGS_CONFIG = {
    "full_refresh": dg.Field(bool, False, description="Derive everything from the raw tables.")
}


def build_assets(lineage: Lineage) -> list[dg.AssetsDefinition]:
    return [*(_step_op(step, lineage) for step in lineage.steps), _health_op(lineage)]


def _step_op(step: PythonStep | DbtStep, lineage: Lineage) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=step.name,
        specs=lineage.assets[step.name],
        check_specs=lineage.tests[step.name],
        config_schema=_SETTINGS_CONFIG if step.name == _SETTINGS else None,
        op_tags={"dagster/priority": -lineage.steps.index(step)},  # keeps to the list's order
        can_subset=True,  # or Dagster would refuse a selection itself, and name no remedy
    )
    def op(context: dg.AssetExecutionContext, workspace: WorkspaceParam) -> Results:
        refuse_part_of_a_build(context, lineage)
        tells = BY_COMMAND not in context.run.tags
        with telling_of_failure(workspace) if tells else nullcontext():
            yield from _results(context, step, lineage, workspace)
        if tells and step is lineage.steps[-1]:
            tell_news(workspace)

    return op


def _results(
    context: dg.AssetExecutionContext,
    step: PythonStep | DbtStep,
    lineage: Lineage,
    workspace: Workspace,
) -> Results:
    if step.name == _SETTINGS and context.op_execution_context.op_config["full_refresh"]:
        delete_derived(workspace)
    for outcome in run_step(step, workspace):
        if step.name == _SETTINGS:  # it is now known whether this build erases or redacts anew
            forget_quoting_runs(context.instance, workspace)
        if step.name == "expired_text":
            forget_naming_pages(context.instance, workspace)
        yield from results_of(outcome, lineage, selected_keys(context))


def _health_op(lineage: Lineage) -> dg.AssetsDefinition:
    specs = lineage.health_checks(additional_deps=[lineage.key(OWN_MODELS)])

    @dg.multi_asset_check(name=HEALTH, specs=specs, op_tags={"dagster/priority": 1})
    def op(
        context: dg.AssetCheckExecutionContext, workspace: WorkspaceParam
    ) -> Iterator[dg.AssetCheckResult]:
        refuse_part_of_a_build(context, lineage)  # run alone, they would show old notices as new
        outcome = check_health(workspace)
        if not all(check.has_passed for check in outcome.checks):
            context.instance.add_run_tags(context.run.run_id, WARNED)
        for result in results_of(outcome, lineage, context.selected_asset_check_keys):
            if isinstance(result, dg.AssetCheckResult):
                yield result

    return op
