"""Refuses a run that holds only some steps of a build, before any of them writes."""

import dagster as dg

from evalhouse.pipeline.steps import STEPS

PUBLISH = "warehouse"
"""The step that publishes. It needs every step before it."""
_NAMES = [step.name for step in STEPS]
_UP_TO_PUBLISHING = set(_NAMES[: _NAMES.index(PUBLISH) + 1])


def refuse_part_of_a_build(context: dg.AssetExecutionContext) -> None:
    """The steps hand work to each other and are published together, so none can run alone."""
    steps = {node.name for node in context.job_def.nodes}
    if (retried := context.run.step_keys_to_execute) is not None:
        steps.intersection_update(retried)
    if not steps >= _UP_TO_PUBLISHING:
        raise dg.Failure(
            "Only a whole build is published, since its tables must agree with each other. "
            "Nothing was changed. Launch the job `build` with all its assets, or run "
            "`evalhouse build`: either redoes only what new input needs.",
            allow_retries=False,
        )
