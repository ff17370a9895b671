"""Refuses a run that holds only some steps of a build, before any of them writes."""

from collections.abc import Sequence

import dagster as dg

PUBLISH = "warehouse"
"""The step that publishes. It needs every step before it."""


def refuse_part_of_a_build(
    context: dg.AssetExecutionContext | dg.AssetCheckExecutionContext, names: Sequence[str]
) -> None:
    """The steps hand work to each other and are published together, so none can run alone.

    Args:
        names: All the steps of a build, in order.
    """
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
