"""The Dagster project, and `workspace_definitions`, which adds a workspace to a team's own.

To serve this project yourself, name the workspace in EVALHOUSE_WORKSPACE.
"""

import os
from pathlib import Path
from typing import Any

import dagster as dg

from evalhouse.core.errors import EvalhouseError
from evalhouse.core.workspace import Workspace
from evalhouse.definitions.assets import BY_COMMAND, build_assets
from evalhouse.definitions.embedding import workspace_definitions
from evalhouse.definitions.instance import open_instance
from evalhouse.definitions.journal import earlier_builds
from evalhouse.definitions.lineage import Lineage
from evalhouse.definitions.resources import WorkspaceResource
from evalhouse.pipeline.journal import entry_files

__all__ = ["JOB_NAME", "definitions_for", "defs", "run_job", "workspace_definitions"]

JOB_NAME = "build"


def definitions_for(workspace: Workspace) -> dg.Definitions:
    """The whole of a Dagster project for one workspace, as `evalhouse ui` serves it."""
    lineage = Lineage(workspace)
    job = dg.define_asset_job(JOB_NAME, description="Brings the warehouse up to date.")
    return dg.Definitions(
        assets=build_assets(lineage),
        jobs=[job],
        schedules=[_nightly(job, workspace.config.schedule)],
        sensors=[earlier_builds(workspace, lineage, job)] if entry_files(workspace) else [],
        resources={"workspace": WorkspaceResource(root=str(workspace.root))},
        executor=dg.in_process_executor,  # DuckDB has one writer
    )


def run_job(workspace: Workspace) -> None:
    """Run the job here and now, with the history that `evalhouse ui` shows."""
    job = definitions_for(workspace).resolve_job_def(JOB_NAME)
    quiet = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
    with open_instance(workspace) as instance:
        job.execute_in_process(quiet, instance=instance, tags={BY_COMMAND: "true"})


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
