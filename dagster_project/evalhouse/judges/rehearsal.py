"""A dry run: the start of a build, up to the point where the judge would be called."""

from evalhouse.deriving import RUN_FOLDERS, derive_runs
from evalhouse.ingest.load import load_inputs
from evalhouse.judges.judging import Estimate, estimate
from evalhouse.judges.panel import Panel
from evalhouse.warehouse.connections import open_working
from evalhouse.warehouse.dbt import nodes_in, raise_on_failure
from evalhouse.warehouse.settings import prepare_build
from evalhouse.workspace import Workspace


def rehearse(workspace: Workspace, panel: Panel) -> Estimate:
    """Nothing is published, so the next build still finds the same work to do."""
    with workspace.locked():
        load_inputs(workspace)
        prepare_build(workspace)
        raise_on_failure(derive_runs(workspace, nodes_in(workspace, RUN_FOLDERS), lambda: None))
        with open_working(workspace) as db:
            return estimate(db, workspace, panel)
