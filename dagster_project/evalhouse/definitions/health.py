"""The build's notices, as checks that warn."""

from collections.abc import Iterator

import dagster as dg

from evalhouse.analyse.notices.checks import CHECKS
from evalhouse.analyse.notices.notice import Level, read_notices
from evalhouse.core.storage.connections import open_working
from evalhouse.definitions.privacy import WARNED
from evalhouse.definitions.resources import WorkspaceParam
from evalhouse.definitions.selection import refuse_part_of_a_build
from evalhouse.pipeline.steps import steps_of


@dg.multi_asset_check(
    specs=[
        dg.AssetCheckSpec(
            check.__name__,
            asset="input_loads",
            description=check.__doc__,
            additional_deps=["notices"],
        )
        for check in CHECKS
    ],
    op_tags={"dagster/priority": 1},
)
def input_health(
    context: dg.AssetCheckExecutionContext, workspace: WorkspaceParam
) -> Iterator[dg.AssetCheckResult]:
    # Run alone, the checks would show old notices as new.
    refuse_part_of_a_build(context, [step.name for step in steps_of(workspace)])
    with open_working(workspace) as db:
        notices = read_notices(db)
    if any(each.level is Level.WARNING for each in notices):
        context.instance.add_run_tags(context.run.run_id, WARNED)
    for check in CHECKS:
        found = [each for each in notices if each.kind == check.__name__]
        has_passed = all(each.level is not Level.WARNING for each in found)
        # Examples can quote a run, and `erase` forgets only the builds in which a check failed.
        texts = [each.as_text(most_examples=0 if has_passed else None) for each in found]
        yield dg.AssetCheckResult(
            check_name=check.__name__,
            passed=has_passed,
            severity=dg.AssetCheckSeverity.WARN,
            description="\n".join(texts) or None,
        )
