"""Adds to Dagster's history the builds that commands ran before there was one."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from evalhouse.core.workspace import Workspace
from evalhouse.definitions.instance import is_own
from evalhouse.definitions.lineage import Lineage
from evalhouse.definitions.results import results_of
from evalhouse.pipeline.journal import Entry, entry_files, read_entry

_BUILDS_PER_TICK = 20


def earlier_builds(workspace: Workspace, lineage: Lineage, job: Any) -> dg.SensorDefinition:
    @dg.sensor(job=job, default_status=dg.DefaultSensorStatus.RUNNING)
    def earlier_builds(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        """Shows the builds that ran without Dagster. Then it builds once, to draw the pages."""
        if not is_own(context.instance, workspace):
            return dg.SkipReason("Only `evalhouse ui` shows the builds of commands.")
        waiting = []
        for path in entry_files(workspace):
            if path.name > (context.cursor or ""):
                waiting.append(path)
            else:
                path.unlink()
        if not (taken := waiting[:_BUILDS_PER_TICK]):
            return dg.SkipReason("Every build is shown.")
        entries = filter(None, map(read_entry, taken))
        return dg.SensorResult(
            asset_events=[event for entry in entries for event in _events(entry, lineage)],
            run_requests=[dg.RunRequest()] if taken == waiting else [],
            cursor=taken[-1].name,
        )

    return earlier_builds


def _events(
    entry: Entry, lineage: Lineage
) -> Iterator[dg.AssetMaterialization | dg.AssetCheckEvaluation]:
    """Dagster dates an event by its arrival, so each says when its build was."""
    known = {spec.key for spec in lineage.all_assets()} | {s.key for s in lineage.all_checks()}
    when = {"built_at": dg.MetadataValue.timestamp(entry.started_at)}
    for result in (each for done in entry.outcomes for each in results_of(done, lineage, known)):
        assert result.asset_key
        metadata = {**(result.metadata or {}), **when}
        if isinstance(result, dg.MaterializeResult):
            yield dg.AssetMaterialization(result.asset_key, metadata=metadata)
        else:
            assert result.check_name
            yield dg.AssetCheckEvaluation(
                asset_key=result.asset_key,
                check_name=result.check_name,
                passed=result.passed,
                severity=result.severity,
                description=result.description,
                metadata=metadata,
            )
