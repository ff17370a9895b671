"""A dry run: the start of a build, up to the point where the judge would be called."""

from functools import partial

from evalhouse.analyse.gates.baseline import recorded_baseline
from evalhouse.core.storage.connections import open_working
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.judges.judging import Estimate, estimate
from evalhouse.enrich.judges.panel import Panel
from evalhouse.pipeline.dbt import nodes_in, raise_on_failure
from evalhouse.pipeline.deriving import RUN_FOLDERS, derive_runs
from evalhouse.pipeline.load import load_inputs
from evalhouse.pipeline.settings import prepare_build


def rehearse(workspace: Workspace, panel: Panel) -> Estimate:
    """Nothing is published, so the next build still finds the same work to do."""
    with workspace.locked():
        load_inputs(workspace)
        prepare_build(workspace)
        raise_on_failure(derive_runs(workspace, nodes_in(workspace, RUN_FOLDERS), lambda: None))
        with open_working(workspace) as db:
            return estimate(db, workspace, panel, partial(recorded_baseline, db, workspace))
