"""The Dagster project. To serve it yourself, name the workspace in EVALHOUSE_WORKSPACE."""

import os
from pathlib import Path
from typing import Any

import dagster as dg

from evalhouse.core.errors import EvalhouseError
from evalhouse.core.workspace import Workspace
from evalhouse.definitions import (
    analysis,
    diffs,
    feedback,
    grading,
    health,
    ingest,
    judges,
    release,
    report,
    review,
)
from evalhouse.definitions.dbt import model_assets
from evalhouse.definitions.privacy import with_expiry
from evalhouse.definitions.publish import publishing_asset
from evalhouse.definitions.resources import WorkspaceResource

JOB_NAME = "build"


def definitions_for(workspace: Workspace) -> dg.Definitions:
    assets = [
        ingest.raw_tables,
        ingest.settings,
        *model_assets(workspace),
        *judges.ASSETS,
        *feedback.ASSETS,
        *grading.ASSETS,
        analysis.statistics,
        *diffs.ASSETS,
        *review.ASSETS,
        *health.ASSETS,
        *release.ASSETS,
    ]
    assets = with_expiry(assets)
    job = dg.define_asset_job(JOB_NAME, description="Brings the warehouse up to date.")
    return dg.Definitions(
        assets=[*assets, publishing_asset(assets), report.report],
        jobs=[job],
        schedules=[_nightly(job, workspace.config.schedule)],
        resources={"workspace": WorkspaceResource(root=str(workspace.root))},
        executor=dg.in_process_executor,  # DuckDB has one writer
    )


def _nightly(job: Any, cron: str) -> dg.ScheduleDefinition:
    try:
        return dg.ScheduleDefinition(
            name="nightly",
            job=job,
            cron_schedule=cron,
            execution_timezone="UTC",
            default_status=dg.DefaultScheduleStatus.RUNNING,
        )
    except dg.DagsterInvalidDefinitionError:
        raise EvalhouseError(
            f"evalhouse.yml: the `schedule` '{cron}' is not a cron expression such as '0 2 * * *'."
        ) from None


@dg.definitions
def defs() -> dg.Definitions:
    return definitions_for(Workspace.open(Path(os.environ.get("EVALHOUSE_WORKSPACE", "."))))
