"""The Dagster project. To serve it yourself, name the workspace in EVALHOUSE_WORKSPACE."""

import os
from pathlib import Path
from typing import Any

import dagster as dg

from evalhouse.core.errors import EvalhouseError
from evalhouse.core.workspace import Workspace
from evalhouse.definitions.assets import build_assets
from evalhouse.definitions.health import input_health
from evalhouse.definitions.instance import open_instance
from evalhouse.definitions.resources import WorkspaceResource

JOB_NAME = "build"


def definitions_for(workspace: Workspace) -> dg.Definitions:
    job = dg.define_asset_job(JOB_NAME, description="Brings the warehouse up to date.")
    return dg.Definitions(
        assets=build_assets(workspace),
        asset_checks=[input_health],
        jobs=[job],
        schedules=[_nightly(job, workspace.config.schedule)],
        resources={"workspace": WorkspaceResource(root=str(workspace.root))},
        executor=dg.in_process_executor,  # DuckDB has one writer
    )


def run_job(workspace: Workspace) -> None:
    """Run the job here and now, with the history that `evalhouse ui` shows."""
    job = definitions_for(workspace).resolve_job_def(JOB_NAME)
    quiet = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
    with open_instance(workspace) as instance:
        job.execute_in_process(quiet, instance=instance)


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
