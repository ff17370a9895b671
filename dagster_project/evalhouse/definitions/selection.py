"""Refuses a run that holds only some steps of a build, before any of them writes."""

import dagster as dg

from evalhouse.definitions.lineage import PUBLISH, Lineage


def refuse_part_of_a_build(
    context: dg.AssetExecutionContext | dg.AssetCheckExecutionContext, lineage: Lineage
) -> None:
    """The steps hand work to each other and are published together, so none can run alone."""
    names = [step.name for step in lineage.steps]
    steps = {node.name for node in context.job_def.nodes}
    if (retried := context.run.step_keys_to_execute) is not None:
        steps.intersection_update(retried)
    if not steps.issuperset(names[: names.index(PUBLISH) + 1]):
        raise dg.Failure(
            "Only a whole build is published, since its tables must agree with each other. "
            "Nothing was changed. Launch the job `build` with all its assets, or run "
            "`evalhouse build`: either redoes only what new input needs.",
            allow_retries=False,
        )
