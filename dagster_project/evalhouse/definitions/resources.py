"""The workspace, as a resource that holds its lock for the length of a run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg

from evalhouse.core.storage.keeping import keeping_open
from evalhouse.core.workspace import Workspace
from evalhouse.definitions.instance import fail_abandoned_runs, is_own
from evalhouse.pipeline.recovery import refuse_newer_format

WorkspaceParam = dg.ResourceParam[Workspace]


class WorkspaceResource(dg.ConfigurableResource[Workspace]):
    """Opened anew for each run, so that the night's build reads the night's config."""

    root: str

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Workspace]:
        workspace = Workspace.open(Path(self.root))
        refuse_newer_format(workspace)
        with workspace.locked(), keeping_open(workspace):
            if context.instance and context.run and is_own(context.instance, workspace):
                fail_abandoned_runs(context.instance, context.run.run_id)
            yield workspace
